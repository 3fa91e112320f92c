// What every module needs: finding elements, messages, and requests to the server.

export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

export const word = (name) => document.querySelector(`[data-word="${name}"]`).textContent;

// The SDK's links contain a user name, and `fetch` refuses a relative URL that inherits it.
export const request = (path, options = {}) =>
  fetch(new URL(path, location.origin), {
    ...options,
    headers: { accept: "text/html", "x-gradewell-script": "1" },
  });

export async function problemIn(response) {
  if (response.redirected) return word("signed-out");
  if (response.ok) return null;
  const body = await response.json().catch(() => ({}));
  return body.detail ?? `${word("server-error")} ${response.status}`;
}
