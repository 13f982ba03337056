// What every page needs in the browser: links that keep the session, and pictures to save.

let tellPython;
let lastRun;
// The link that was followed, until Python shows its view.
let awaited;
// The latest link that was clicked meanwhile.
let queued;
let linksFollowed = 0;
const MOST_REPEATS = 3;
const LONGEST_QUEUE_MS = 5000;

// As Python's `urlencode` writes it, or Streamlit would take the same address for a new step of history.
function spelled(address) {
  const url = new URL(address, location.href);
  const query = String(new URLSearchParams(url.search)).replaceAll("%7E", "~").replaceAll("*", "%2A");
  return { path: url.pathname, query };
}

// Python changes the view. `st.switch_page` sets the query and then the path, which would be two steps of
// history with a page between them that nobody asked for. With the address set here, it adds neither.
function open(address, repeats = 0, number = ++linksFollowed) {
  const { path, query } = spelled(address);
  const page = path.split("/").at(-1);
  if (path !== location.pathname) history.pushState({}, "", query ? `${path}?${query}` : path);
  awaited = { address, page, repeats, number, sentAt: performance.now() };
  if (!repeats) queued = undefined;
  tellPython("open", { page, query, number });
}

// A second request would cut the change of view short, and Streamlit might then keep either view. So a click
// waits for the link before it, and a double click counts once.
function follow(address) {
  if (!awaited || performance.now() - awaited.sentAt > LONGEST_QUEUE_MS) open(address);
  else queued = address === awaited.address ? undefined : address;
}

// Streamlit lets a later request to run the page replace the one that carries a link. The old view is then
// drawn again, and the link has to be sent once more.
function repeatIfLost({ page, heard }) {
  if (!awaited) return;
  const { address, repeats, number } = awaited;
  const hasArrived = page === awaited.page && heard === number;
  if (!hasArrived && repeats < MOST_REPEATS) open(address, repeats + 1, number);
  else if (queued) open(queued);
  else awaited = undefined;
}

window.ssIsFollowingLink = () => Boolean(awaited);
window.addEventListener("popstate", () => (awaited = queued = undefined));

document.addEventListener("click", (event) => {
  const link = event.target.closest?.('a[href^="./"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  follow(link.getAttribute("href"));
});

// The first click on an answer may move another button under the pointer, so a double click counts once.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && event.target.closest?.("[class*=st-key-answers-] button")) event.stopPropagation();
  },
  true,
);

// Nobody is asked to judge a photo that did not load: the style sheet hides the buttons beside it.
function markUnseen() {
  for (const image of document.querySelectorAll(".ss-evidence img")) {
    if (image.complete && !image.naturalWidth) image.parentElement.classList.add("ss-unseen");
  }
}

document.addEventListener("error", markUnseen, true);
markUnseen(); // This script may arrive after the photos have failed.

// Streamlit hears no clicks on a plot that can be drawn on, so points are followed here.
function openPoint({ points: [{ data, customdata }] }) {
  if (data.meta?.opens) follow(data.meta.opens + encodeURIComponent([customdata].flat().at(-1)));
}

document.addEventListener(
  "pointerdown",
  (event) => {
    const plot = event.target.closest?.(".js-plotly-plot");
    if (!plot) return;
    // Plotly looks for the point under the mouse at most once in 50 ms. A search that is still waiting at the
    // press finds nothing, and makes the click's own search wait, so the click is lost. This cancels it.
    Plotly.Fx.unhover(plot);
    plot.removeListener("plotly_click", openPoint);
    plot.on("plotly_click", openPoint);
  },
  true,
);

// Takes things that a canvas can draw, at twice the size that they have on the page, and puts them one under
// the other: below whose view it is and the sentence, and above the credits.
window.ssSavePicture = (pictures, { view, sentence, credits, name }, paper, ink) => {
  const canvas = document.createElement("canvas");
  const pen = canvas.getContext("2d");
  const edge = 32;
  const width = Math.max(...pictures.map((picture) => picture.width));
  const wrapped = (text, size) => {
    pen.font = `${size}px sans-serif`;
    const lines = [""];
    for (const word of text?.split(" ") ?? []) {
      if (pen.measureText(lines.at(-1) + word).width > width) lines.push("");
      lines[lines.length - 1] += `${word} `;
    }
    return lines.filter((line) => line.trim()).map((line) => ({ line, size, height: size * 1.4 }));
  };
  const drawn = pictures.map((picture) => ({ picture, height: picture.height + edge / 2 }));
  const rows = [...wrapped(view, 22), ...wrapped(sentence, 28), ...drawn, ...wrapped(credits, 20)];
  canvas.width = width + 2 * edge;
  canvas.height = rows.reduce((sum, row) => sum + row.height, 2 * edge);
  pen.fillStyle = paper;
  pen.fillRect(0, 0, canvas.width, canvas.height);
  Object.assign(pen, { fillStyle: ink, textBaseline: "top" });
  let top = edge;
  for (const { picture, line, size, height } of rows) {
    if (picture) pen.drawImage(picture, edge, top + edge / 4);
    else Object.assign(pen, { font: `${size}px sans-serif` }).fillText(line, edge, top);
    top += height;
  }
  Object.assign(document.createElement("a"), { href: canvas.toDataURL(), download: `${name}.png` }).click();
};

document.addEventListener("click", async (event) => {
  const button = event.target.closest?.("button.ss-save[data-chart]");
  if (!button) return;
  const chart = button.closest("[class*=st-key-chart-]").querySelector(".js-plotly-plot");
  const size = { width: chart.clientWidth, height: chart.clientHeight, scale: 2 };
  // A picture cannot use the page's web font, so the chart is laid out again in one that it can.
  const plainFont = (key, value) => (key === "family" ? "sans-serif" : value);
  const figure = { data: chart.data, layout: JSON.parse(JSON.stringify(chart.layout, plainFont)) };
  const picture = Object.assign(new Image(), { src: await Plotly.toImage(figure, size) });
  await picture.decode();
  const theme = getComputedStyle(document.querySelector(".stApp"));
  window.ssSavePicture([picture], button.dataset, theme.backgroundColor, theme.color);
});

// On a phone the menu scrolls, and the entry that is open may lie beyond its edge.
function showOpenEntry() {
  const entry = document.querySelector(".ss-menu [aria-current]");
  if (entry) entry.parentElement.scrollLeft = entry.offsetLeft + entry.offsetWidth - entry.parentElement.clientWidth;
}

// `data` tells of one run of the page, with the address from `go_to` if there is one. Streamlit may hand over
// the same run twice.
export default function ({ data, setTriggerValue }) {
  tellPython = setTriggerValue;
  if (data.run === lastRun) return;
  lastRun = data.run;
  showOpenEntry();
  if (data.address) open(data.address);
  else repeatIfLost(data);
}
