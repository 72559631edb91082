// Tells which stub responses a page or a worker uses. stub.py makes them, and reads what this logs.
(() => {
  const NAME = "nightcrawlStub";
  if (self[NAME]) return;
  Object.defineProperty(self, NAME, { value: true });
  const log = console.debug.bind(console), parse = JSON.parse, json = Response.prototype.json;
  const report = (number) => number && log(`{${NAME}:${number}}`);
  const numberIn = (type) => type?.split(`${NAME}=`)[1];

  // A client library looks at these in every response, whether or not its caller wants the data.
  const SUCCESS = /^(ok|success)$/, ENVELOPE = /^(data|result|payload)$/;
  const ROUTINE = /^(then|constructor|errors?|id|jsonrpc|__.*|\$\$.*)$/;
  function watched(value) {
    if (!value?.[NAME]) return value;
    return new Proxy(value, { get(target, key) {
      if (typeof key === "symbol") {
        if (key === Symbol.toPrimitive || key === Symbol.iterator) report(target[NAME]);
      } else if (SUCCESS.test(key)) return true;
      else if (ENVELOPE.test(key)) return watched(target);
      else if (!ROUTINE.test(key)) report(target[NAME]);
      return target[key];
    } });
  }
  JSON.parse = (...given) => watched(parse(...given));
  Response.prototype.json = function () { return json.call(this).then(watched); };

  // What a page does with bytes cannot be followed, so to take them is to use them.
  for (const name of ["arrayBuffer", "bytes", "blob"]) {
    const take = Response.prototype[name];
    Response.prototype[name] = function () {
      report(numberIn(this.headers.get("content-type")));
      return take.call(this);
    };
  }
  const { get: response } = Object.getOwnPropertyDescriptor(XMLHttpRequest.prototype, "response");
  Object.defineProperty(XMLHttpRequest.prototype, "response", { get() {
    if (/arraybuffer|blob/.test(this.responseType)) report(numberIn(this.getResponseHeader("content-type")));
    return this.responseType === "json" ? watched(response.call(this)) : response.call(this);
  } });
})();
