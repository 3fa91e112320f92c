// Tells the server the reader's time zone, in which it draws every time and reads every date.

const COOKIE = `gradewell_zone=${encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone)}`;
const isSet = () => document.cookie.split("; ").includes(COOKIE);

if (!isSet()) {
  document.cookie = `${COOKIE}; path=/; max-age=31536000; samesite=lax`;
  const drawnAt = document.querySelector("[data-utc-offset]")?.dataset.utcOffset;
  const differs = drawnAt && Number(drawnAt) !== -60 * new Date().getTimezoneOffset();
  if (differs && isSet()) location.reload();
}
