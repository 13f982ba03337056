// Asks Python to draw one part of the page again, but never while the page is changing. Each request carries
// the page and the address that the browser has at that moment, so a late one would bring the old ones back.

// Python has this long to start on what the user just did.
const PAUSE_AFTER_INPUT_MS = 500;
const timers = new WeakMap();
let lastInput = -Infinity;

for (const kind of ["pointerup", "keydown"]) {
  document.addEventListener(kind, () => (lastInput = performance.now()), true);
}

const isPageChanging = () =>
  window.ssIsFollowingLink?.() ||
  document.querySelector(".stApp[data-test-script-state=running]") ||
  performance.now() - lastInput < PAUSE_AFTER_INPUT_MS;

// `data` is the interval in seconds. Streamlit may call this again for the same element.
export default function ({ data, parentElement, setTriggerValue }) {
  const stop = () => clearInterval(timers.get(parentElement));
  const ask = () => isPageChanging() || setTriggerValue("due", performance.now());
  stop();
  timers.set(parentElement, setInterval(ask, 1000 * data));
  return stop;
}
