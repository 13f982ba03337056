// The ballot's screens. `ballot.py` says what `data` holds, and puts `outbox.js` before this.

// A second tap within this time was meant for the photos before.
const DOUBLE_TAP_MS = 250;
// After this many answers, a rater is told that they may stop.
const A_FAIR_SHARE = 20;
// Each answer that can be undone holds its photos in memory.
const MOST_UNDONE = 20;
const KEYS = {ArrowLeft: "first", ArrowRight: "second", ArrowUp: "equal", ArrowDown: "unsure", u: "undo", U: "undo"};

const make = (tag, properties = {}, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
};

class Ballot {
    constructor(parent, data) {
        this.data = data;
        this.root = parent.appendChild(make("main", {className: data.question ? "ss-ballot" : "", dir: "auto"}));
        // Streamlit opens a dialog when its own connection is cut, which would shut out all but this layer.
        this.root.dataset.reactAriaTopLayer = "true";
        this.outbox = new Outbox(data.poll, data.address, () => this.describe(), (...outcome) => this.hear(...outcome));
        this.listening = new AbortController();
        const {signal} = this.listening;
        document.addEventListener("keydown", (event) => this.onKey(event), {signal});
        document.addEventListener("visibilitychange", () => this.outbox.send(), {signal});
        addEventListener("online", () => this.outbox.send(), {signal});
        addEventListener("beforeunload", (event) => this.outbox.inMemoryOnly.size && event.preventDefault(), {signal});
        this.become(data.question ? recall(data.poll) : null);
    }

    remove() {
        this.listening.abort();
        this.outbox.stop();
        this.root.remove();
    }

    onKey(event) {
        if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || !this.rater) return;
        const choice = KEYS[event.key] ?? (/^\d$/.test(event.key) && `rating-${Number(event.key) || 10}`);
        const button = this.root.querySelector(`[data-choice="${choice}"]`);
        if (button) event.preventDefault();
        button?.click();
    }

    become(rater) {
        Object.assign(this, {rater, coming: [], answered: [], given: 0, hasNoMore: false});
        this.draw();
        this.outbox.send();
    }

    signInAs(rater) {
        keep(this.data.poll, rater);
        this.become(rater);
    }

    describe() {
        return {rater: this.rater, holding: this.coming.map(({question}) => question)};
    }

    // Returns whether there are more questions to fetch.
    hear(message, reply) {
        this.problem = reply?.problem;
        this.isCutOff = !reply?.settled;
        if (reply?.settled) this.isClosed = Boolean(reply.isClosed);
        if (!this.data.question && this.isClosed === false) location.reload();
        const isForThisRater = reply?.questions && message.rater === this.rater;
        if (isForThisRater) {
            const isAllowed = ({question}) => !question.photos.some((photo) => reply.withdrawn.includes(photo));
            this.coming = [...this.coming.filter(isAllowed), ...reply.questions.map((one) => this.prepare(one))];
            // Undo shows the last question again, so it must not reach a withdrawn photo.
            if (!this.answered.every(({turn}) => isAllowed(turn))) this.answered = [];
            Object.assign(this, {given: reply.given, hasNoMore: reply.hasNoMore});
            this.reloadBrokenPhotos();
        }
        this.draw();
        return isForThisRater && !this.hasNoMore && this.coming.length < this.data.ahead;
    }

    // A turn is a question with its photos, which start to load at once.
    prepare({text, ...question}) {
        const images = question.photos.map((photo) => {
            const image = make("img", {referrerPolicy: "no-referrer", alt: "", draggable: false});
            image.onload = () => {
                image.alt = "";
                this.allowAnswers();
            };
            image.onerror = () => image.alt = this.data.words.missing;
            image.src = `${this.data.address}&photo=${photo}`;
            return image;
        });
        return {id: randomId(), question, text, images};
    }

    reloadBrokenPhotos() {
        for (const image of this.coming.flatMap(({images}) => images)) {
            if (image.complete && !image.naturalWidth) image.setAttribute("src", image.src);
        }
    }

    answer(turn, value) {
        if (turn !== this.coming[0]) return;
        this.coming.shift();
        const {receipt} = this.outbox.add({rater: this.rater, question: turn.question, value});
        this.answered = [...this.answered, {turn, receipt}].slice(-MOST_UNDONE);
        this.draw();
    }

    undo() {
        const {turn, receipt} = this.answered.pop();
        this.coming.unshift(turn);
        this.outbox.add({undoes: receipt});
        this.draw();
    }

    draw() {
        const {question, words, notice} = this.data;
        const isVoting = this.rater && !this.isClosed;
        const turn = isVoting ? this.coming[0] : undefined;
        let screen = "…";
        if (!question) screen = "notice alone";
        else if (this.isClosed) screen = "closed";
        else if (!this.rater) screen = "sign in";
        else if (turn) screen = turn.id;
        else if (this.hasNoMore) screen = "thanks";
        // Drawing the same screen again would swallow a tap that is under way.
        if (screen !== this.screen) this.replaceScreen(screen, turn);
        const unsent = this.outbox.actions.length;
        const isStuck = this.isCutOff || this.isClosed;
        let trouble = "";
        if (isStuck && unsent) trouble = `${words.unsent} (${unsent})`;
        else if (this.isCutOff && isVoting && !this.problem) trouble = words.offline;
        this.root.querySelector("[role=alert]").textContent = [this.problem, trouble].join(" ").trim() || notice;
        if (!isVoting) return;
        this.root.querySelector("output").textContent = `${this.rater.nickname} ✓ ${this.given}`;
        this.root.querySelector("[data-choice=undo]").disabled = !this.answered.length;
        this.allowAnswers();
    }

    replaceScreen(screen, turn) {
        const {words} = this.data;
        const focus = this.root.contains(document.activeElement) && document.activeElement.dataset.choice;
        const alert = make("p", {role: "alert"});
        let parts;
        if (screen === "notice alone") parts = [alert];
        else if (screen === "closed") parts = [make("h1", {}, words.closed), alert];
        else if (screen === "sign in") parts = [...this.signIn(), alert];
        else if (turn) parts = [...this.question(turn), ...this.footer(alert)];
        else parts = [make("h1", {}, words[screen] ?? screen), ...this.footer(alert)];
        Object.assign(this, {screen, shownAt: performance.now()});
        this.root.replaceChildren(...parts);
        this.root.dataset.turn = turn?.id ?? "";
        this.allowAnswers();
        if (focus) this.root.querySelector(`[data-choice="${focus}"]`)?.focus();
    }

    // Nobody can judge a photo that they have not seen.
    allowAnswers() {
        const areSeen = [...this.root.querySelectorAll("img")].every((image) => image.naturalWidth);
        for (const button of this.root.querySelectorAll(".ss-judges")) button.disabled = !areSeen;
    }

    question(turn) {
        const {words} = this.data;
        const choice = (name, value, content, ariaLabel = null) => {
            const className = value === null ? "" : "ss-judges";
            const button = make("button", {className, ariaLabel}, content);
            button.dataset.choice = name;
            button.onclick = ({detail}) => {
                if (!detail || performance.now() - this.shownAt > DOUBLE_TAP_MS) this.answer(turn, value);
            };
            return button;
        };
        const [first, second] = turn.images;
        const shown = second ? [choice("first", 1, first, "1"), choice("second", 0, second, "2")] : [first];
        const ratings = Array.from({length: 10}, (_, n) => choice(`rating-${n + 1}`, n + 1, n + 1));
        const others = second ? [choice("equal", 0.5, words.equal)] : ratings;
        const hint = second ? words.tap : words.scale;
        const hasEnough = this.given + this.outbox.actions.length >= A_FAIR_SHARE;
        return [
            make("h1", {}, turn.text),
            make("p", {}, hasEnough ? words.enough : hint, make("kbd", {}, second ? "← → ↑ ↓ U" : "1…0 ↓ U")),
            make("div", {className: "ss-photos"}, ...shown),
            make("div", {className: "ss-choices"}, ...others, choice("unsure", null, words.unsure)),
        ];
    }

    footer(alert) {
        const {words, credits} = this.data;
        const undo = make("button", {onclick: () => this.undo()}, words.undo);
        const leave = make("button", {onclick: () => this.signInAs(null)}, words.leave);
        [undo.dataset.choice, leave.dataset.choice] = ["undo", "leave"];
        return [
            make("footer", {}, undo, make("output"), leave),
            alert,
            make("small", {tabIndex: 0}, credits),
        ];
    }

    signIn() {
        const {words, groups, question, longest} = this.data;
        const nickname = make("input", {name: "nickname", maxLength: longest, autocomplete: "off"});
        const options = Object.entries(groups).map(([name, values]) => make(
            "fieldset", {}, make("legend", {}, words[name]),
            ...values.map((value) => make(
                "label", {}, make("input", {type: "radio", name, value}),
                words[value] ?? value.replace("under ", "< ").replace(" or over", "+"),
            )),
        ));
        const form = make(
            "form", {}, make("p", {}, words.optional), make("label", {}, words.nickname, nickname), ...options,
            make("button", {}, words.start),
        );
        form.onsubmit = (event) => {
            event.preventDefault();
            const {nickname, ...groups} = Object.fromEntries(new FormData(form));
            this.signInAs({nickname, groups, secret: randomId()});
        };
        return [make("h1", {}, question), form];
    }
}

// Streamlit calls this again whenever it reconnects, and the ballot carries on.
export default function ({data, parentElement}) {
    const ballot = (parentElement.ssBallot ??= new Ballot(parentElement, data));
    ballot.data = data;
    return () => {
        ballot.remove();
        delete parentElement.ssBallot;
    };
}
