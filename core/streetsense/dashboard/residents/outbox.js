// What a rater has done, kept in the browser until the server confirms it. `booth.py` describes the messages.

// A request into a dead connection may never fail by itself.
const GIVE_UP_MS = 15000;
const FIRST_RETRY_MS = 500, SLOWEST_RETRY_MS = 4000;
// An idle ballot still asks, so that it hears of a withdrawn photo or a closed poll.
const IDLE_MS = 15000;
const MOST_AT_ONCE = 40;

// `randomUUID` needs HTTPS, which a poll on a room's Wi-Fi lacks.
const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// A browser may refuse storage. These then give null or false, and things last as long as the page.
const recall = (name) => {
    try {
        return JSON.parse(localStorage.getItem(name));
    } catch {
        return null;
    }
};

const keep = (name, value) => {
    try {
        value === null ? localStorage.removeItem(name) : localStorage.setItem(name, JSON.stringify(value));
        return true;
    } catch {
        return false;
    }
};

const namesKept = (prefix) => {
    try {
        return Object.keys(localStorage).filter((name) => name.startsWith(prefix));
    } catch {
        return [];
    }
};

class Outbox {
    // `describe` gives the rest of each message. `onOutcome` gets the message and its reply, which is null
    // if none came, and says whether to send again at once.
    constructor(poll, address, describe, onOutcome) {
        Object.assign(this, {address, describe, onOutcome});
        // Each action has an entry of its own, so that two tabs cannot overwrite one another's.
        this.prefix = `${poll}/unsent/`;
        this.inMemoryOnly = new Map();
        this.retryMs = FIRST_RETRY_MS;
    }

    get actions() {
        const kept = namesKept(this.prefix).map(recall).filter((action) => action?.receipt);
        return [...kept, ...this.inMemoryOnly.values()].sort((one, other) => one.order - other.order);
    }

    add(content) {
        const action = {...content, receipt: randomId(), order: (this.actions.pop()?.order ?? 0) + 1};
        if (!keep(this.prefix + action.receipt, action)) this.inMemoryOnly.set(action.receipt, action);
        this.send();
        return action;
    }

    async send() {
        this.isWanted = true;
        if (this.isSending || this.isStopped) return;
        clearTimeout(this.timer);
        Object.assign(this, {isSending: true, isWanted: false});
        const message = {...this.describe(), actions: this.actions.slice(0, MOST_AT_ONCE)};
        const reply = await this.post(message);
        for (const receipt of reply?.settled ?? []) {
            keep(this.prefix + receipt, null);
            this.inMemoryOnly.delete(receipt);
        }
        this.isSending = false;
        if (this.isStopped) return;
        const wantsMore = this.onOutcome(message, reply);
        this.timer = setTimeout(() => this.send(), this.pauseAfter(reply, wantsMore));
    }

    pauseAfter(reply, wantsMore) {
        if (!reply?.settled) {
            const pause = this.retryMs;
            this.retryMs = Math.min(2 * pause, SLOWEST_RETRY_MS);
            return pause;
        }
        this.retryMs = FIRST_RETRY_MS;
        const hasWork = wantsMore || this.isWanted || this.actions.length > 0;
        return hasWork && !reply.isClosed ? 0 : IDLE_MS;
    }

    // A proxy's error page or a Wi-Fi's sign-in page is not JSON, and so counts as no reply.
    async post(message) {
        const patience = new AbortController();
        const timer = setTimeout(() => patience.abort(), GIVE_UP_MS);
        try {
            const response = await fetch(this.address, {
                method: "POST",
                headers: {"Content-Type": "application/json"},
                body: JSON.stringify(message),
                signal: patience.signal,
            });
            return await response.json();
        } catch {
            return null;
        } finally {
            clearTimeout(timer);
        }
    }

    stop() {
        this.isStopped = true;
        clearTimeout(this.timer);
    }
}
