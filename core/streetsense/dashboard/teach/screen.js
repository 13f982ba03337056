// A screen of photos to answer, by mouse or keyboard. Python hears of the answers once, when it is sent.

const KEYS = { y: "yes", n: "no", u: "unsure" };
const LABELS = { yes: "Yes", no: "No", unsure: "Unsure", "": "Remove" };

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function button(text, onclick, properties = {}) {
  return element("button", { type: "button", textContent: text, onclick, ...properties });
}

class Screen {
  constructor(data) {
    this.data = data;
    this.answers = data.photos.map((photo) => photo.answer);
    this.failed = new Set();
    this.history = [];
    this.at = 0;
    this.isSent = false;
    this.tiles = data.photos.map((photo, place) => this.tile(photo, place));
    this.undoButton = button("Undo", () => this.undo());
    this.sendButton = button("", () => this.send(), { className: "ss-send" });
    this.message = element("span", { role: "status" });
    this.enlarged = element("img", { className: "ss-enlarged", hidden: true, onclick: () => this.enlarge() });
    this.root = element(
      "div",
      { className: "ss-screen" },
      element("div", { className: "ss-answers" }, ...this.tiles, this.enlarged),
      element("div", { className: "ss-sending" }, this.sendButton, this.undoButton, this.message),
    );
    this.draw();
  }

  tile({ source, credit }, place) {
    const image = element("img", { alt: `Photo ${place + 1}`, referrerPolicy: "no-referrer" });
    image.onclick = () => this.answer(place, this.answers[place] === "yes" ? "no" : "yes");
    image.onerror = () => {
      this.failed.add(place);
      const textContent = "This photo is not at hand, so it is not asked about.";
      image.replaceWith(element("p", { className: "ss-absent", textContent }));
      this.draw();
    };
    image.src = source;
    const choices = Object.keys(LABELS).filter((answer) => answer || this.data.isReview);
    const buttons = choices.map((value) => button(LABELS[value], () => this.answer(place, value), { value }));
    const look = { className: "ss-look", ariaLabel: `Enlarge photo ${place + 1}` };
    const figure = element(
      "figure",
      { role: "group", ariaLabel: `Photo ${place + 1}` },
      image,
      button("+", () => this.enlarge(place), look),
      element("div", {}, ...buttons),
    );
    if (credit) figure.append(element("small", { textContent: credit, title: credit }));
    return figure;
  }

  answer(place, answer) {
    if (this.isSent || this.failed.has(place)) return;
    this.history.push([place, this.answers[place]]);
    this.answers[place] = answer;
    this.at = place;
    this.draw();
  }

  move(step) {
    this.at = Math.min(Math.max(this.at + step, 0), this.tiles.length - 1);
    this.tiles[this.at].scrollIntoView({ block: "nearest" });
    this.draw();
  }

  enlarge(place) {
    this.at = place ?? this.at;
    this.enlarged.hidden = place === undefined || this.failed.has(place);
    this.draw();
  }

  // The last answer, or with none on this screen the whole of the screen before.
  undo() {
    if (this.isSent) return;
    if (this.history.length) {
      const [place, earlier] = this.history.pop();
      this.answers[place] = earlier;
      this.at = place;
      this.draw();
    } else if (this.data.canUndo) {
      this.finish({ undo: true });
    }
  }

  send() {
    // A photo that is still loading was not seen either.
    const isSeen = (place) => !this.failed.has(place) && this.tiles[place].firstChild.complete;
    const answers = this.answers.map((answer, place) => (isSeen(place) ? (answer ?? "no") : null));
    if (!this.isSent) this.finish({ answers });
  }

  // Enter says no to all that is unanswered, so it first shows any photos that are still below the window.
  sendOrShowRest() {
    const last = this.tiles.at(-1).getBoundingClientRect();
    const isBelow = last.top + last.height / 3 > innerHeight;
    if (isBelow && !this.hasShownRest && this.answers.at(-1) === null) {
      this.hasShownRest = true;
      this.sendButton.scrollIntoView({ block: "nearest" });
    } else this.send();
  }

  finish(outcome) {
    this.isSent = true;
    this.draw();
    this.tell("done", { screen: this.data.screen, ...outcome });
  }

  press(event) {
    const isTyping = event.target.closest?.("input, textarea, select, [role=dialog]");
    if (isTyping || event.altKey || !this.root.isConnected) return;
    const key = event.key.toLowerCase();
    const across = getComputedStyle(this.tiles[0].parentElement).gridTemplateColumns.split(" ").length;
    const step = { arrowleft: -1, arrowright: 1, arrowup: -across, arrowdown: across }[key];
    // After Tab, Enter and Space belong to the control that it reached.
    const isOnControl = this.hasTabbed && event.target.closest?.("button, a");
    if (event.ctrlKey || event.metaKey) {
      if (key !== "z") return;
      this.undo();
    } else if (key in KEYS) {
      this.hasTabbed = false;
      this.answer(this.at, KEYS[key]);
      this.move(1);
    } else if (step) this.move(step);
    else if (key === "backspace" && !event.repeat) this.undo();
    else if (key === "escape") this.enlarge();
    else if (key === " " && !isOnControl) this.enlarge(this.enlarged.hidden ? this.at : undefined);
    else if (key === "enter" && !isOnControl && !event.repeat) this.sendOrShowRest();
    else {
      this.hasTabbed ||= key === "tab";
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  }

  draw() {
    this.tiles.forEach((tile, place) => {
      tile.dataset.answer = this.answers[place] ?? "none";
      tile.ariaCurrent = String(place === this.at);
      for (const choice of tile.querySelectorAll("div button")) {
        choice.ariaPressed = String(choice.value === this.answers[place]);
        choice.disabled = this.failed.has(place);
      }
    });
    if (!this.enlarged.hidden) this.enlarged.src = this.data.photos[this.at].source;
    const open = this.answers.filter((answer, place) => answer === null && !this.failed.has(place)).length;
    const next = open ? `No to the other ${open}, and go on` : "Next screen";
    this.sendButton.textContent = this.data.isReview ? "Keep the changes" : next;
    this.undoButton.textContent = this.history.length || !this.data.canUndo ? "Undo" : "Undo the last screen";
    this.undoButton.disabled = !(this.history.length || this.data.canUndo);
    const isBlank = this.failed.size === this.tiles.length;
    this.message.textContent = isBlank ? this.data.blankWords : this.data.keyWords;
    this.root.ariaBusy = String(this.isSent);
  }
}

// Kept outside the component, so that a page that runs again loses no answer that is still unsent.
let screen;

document.addEventListener("keydown", (event) => screen?.press(event), true);

export default function ({ data, parentElement, setTriggerValue }) {
  if (screen?.data.screen !== data.screen) screen = new Screen(data);
  screen.tell = setTriggerValue;
  if (screen.root.parentElement !== parentElement) {
    parentElement.querySelector(".ss-screen")?.remove();
    parentElement.append(screen.root);
    if (screen.root.getBoundingClientRect().top < 0) screen.root.scrollIntoView();
  }
}
