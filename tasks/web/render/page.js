// Runs in every frame before the page's own scripts. tab.py calls what it leaves on `window`.
(() => {
  const LONGEST_TIMER = 3000, LONGEST_WITHOUT_TEXT = 5000, LITTLE_TEXT = 200;
  const MOST_NESTED = 3, MOST_SCREENS = 30;
  const { setTimeout: later, clearTimeout: forget, fetch: send } = window;
  const pause = (ms) => new Promise((done) => later(done, ms));
  const frame = () => Promise.race([new Promise(requestAnimationFrame), pause(100)]);

  // What the page still means to do. A timer that keeps setting another is a clock or a poll.
  const awaited = new Set(), slowTimers = new Set();
  let nesting = 0, changes = 0, lookedAt = 0;
  window.setTimeout = (callback, delay, ...given) => {
    if (typeof callback !== "function" || delay > LONGEST_WITHOUT_TEXT) return later(callback, delay, ...given);
    const depth = nesting + 1, timers = delay > LONGEST_TIMER ? slowTimers : awaited;
    const id = later(() => {
      timers.delete(id);
      nesting = depth;
      try { callback.apply(window, given); } finally { nesting = 0; }
    }, delay);
    if (depth <= MOST_NESTED) timers.add(id);
    return id;
  };
  window.clearTimeout = window.clearInterval = (id) => { awaited.delete(id); slowTimers.delete(id); forget(id); };
  window.fetch = (...given) => {
    const answer = send(...given), over = () => { awaited.delete(answer); changes++; };
    awaited.add(answer);
    answer.then(over, over);
    return answer;
  };
  // A worker's own timers cannot be seen from here, so a message from it is waited for:
  // when it starts, and whenever it has been sent one.
  for (const name of ["Worker", "SharedWorker"]) {
    window[name] &&= new Proxy(window[name], { construct(...given) {
      const worker = Reflect.construct(...given), port = worker.port ?? worker, post = port.postMessage;
      let timer;
      const over = () => { awaited.delete(worker); changes++; };
      const wait = () => { awaited.add(worker); forget(timer); timer = later(over, LONGEST_TIMER); };
      port.postMessage = (...message) => { wait(); post.apply(port, message); };
      port.addEventListener("message", over);
      worker.addEventListener("error", over);
      wait();
      return worker;
    } });
  }
  new MutationObserver(() => changes++)
    .observe(document, { subtree: true, childList: true, characterData: true });

  const VOID = new Set("area base br col embed hr img input link meta source track wbr".split(" "));
  const UNSHOWN = new Set("style noscript noframes template".split(" "));
  const escape = (text) => text.replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
  const frames = new WeakMap(), roots = new WeakMap(), { attachShadow } = Element.prototype;
  // A closed shadow root can be reached only here.
  Element.prototype.attachShadow = function (...given) {
    return roots.set(this, attachShadow.apply(this, given)).get(this);
  };

  // The tree as it is shown: with shadow roots and frames in place, and no code.
  function write(node, links) {
    if (node.nodeType === Node.TEXT_NODE) return escape(node.data.toWellFormed());
    if (node.nodeType !== Node.ELEMENT_NODE) return "";
    const tag = node.localName, inner = (nodes) => Array.from(nodes, (one) => write(one, links)).join("");
    if (frames.has(node)) return `<div>${frames.get(node)}</div>`;
    if (UNSHOWN.has(tag) || (tag === "meta" && /refresh/i.test(node.httpEquiv))) return "";
    if (tag === "script") {
      if (!/json|math/i.test(node.type)) return "<script></script>";
      return `<script type="${escape(node.type)}">${node.textContent.replace(/<\//g, "<\\/")}</script>`;
    }
    if (tag === "slot" && node.assignedNodes?.().length) return inner(node.assignedNodes());
    let opening = `<${tag}`;
    for (let { name, value } of node.attributes) {
      // The page's address may have moved under its links.
      if ((name === "href" || name === "src") && typeof node[name] === "string" && !/^#(?!!?\/)/.test(value)) {
        value = node[name];
        if (tag === "a" && /#!?\//.test(value) && !/nofollow/i.test(node.rel)) links.push(value);
      }
      if (/^[\w:.-]+$/.test(name)) opening += ` ${name}="${escape(value)}"`;
    }
    if (VOID.has(tag)) return `${opening}>`;
    const content = inner((node.shadowRoot ?? roots.get(node) ?? node).childNodes);
    return `${opening}>${tag === "pre" && content[0] === "\n" ? "\n" : ""}${content}</${tag}>`;
  }

  Object.defineProperty(window, "__nightcrawl", { value: {
    // It sets no timer, since none fires in a frame that is sandboxed without scripts.
    look() {
      const busy = changes !== lookedAt || awaited.size > 0 || document.readyState !== "complete";
      const text = document.body?.innerText.trim().length ?? 0;
      lookedAt = changes;
      return { busy: busy || (window === top && text < LITTLE_TEXT && slowTimers.size > 0), text };
    },
    // Returns whether it moved.
    async scroll() {
      const start = scrollY;
      for (let screens = 0, last = -1; screens < MOST_SCREENS && scrollY > last; screens++) {
        last = scrollY;
        scrollTo({ top: last + innerHeight, behavior: "instant" });
        if (scrollY > last) await frame();
      }
      return scrollY > start;
    },
    embed: (element, markup) => void frames.set(element, markup),
    read(most) {
      const links = [], body = document.body;
      const markup = window === top ? write(document.documentElement, links)
        : Array.from(body?.childNodes ?? [], (one) => write(one, links)).join("");
      return markup.length > most ? null : { markup, links };
    },
  } });
})();
