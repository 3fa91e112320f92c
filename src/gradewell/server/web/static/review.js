// Keeps the lease on a queue's item for as long as the person is at work on it.

import { request } from "./common.js";

const RENEWAL_MS = 2 * 60 * 1000;
const address = document.querySelector("[data-lease]")?.dataset.lease;
let renewedAt = Date.now();

function renew() {
  if (!address || Date.now() - renewedAt < RENEWAL_MS) return;
  renewedAt = Date.now();
  request(address, { method: "POST" }).catch(() => {}); // a label is stored without a lease too
}

for (const activity of ["keydown", "pointermove", "scroll"]) addEventListener(activity, renew, true);
