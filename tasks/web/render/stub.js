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
  const METHOD_OF_TEXT = /^(trim|split|replace|replaceAll|substr|substring|startsWith|endsWith|match)$/;
  const LIKELY_FIELD = /^(entries|keys|values)$/, PASSING = { status: "ok", code: 0, errno: 0, errcode: 0 };
  // It serves as a record, a list or a text. As a list of one, it prints as its innermost mark.
  function tracer(number, depth) {
    const mark = `{${NAME}:${number}}`;
    if (!depth) return mark;
    return new Proxy([tracer(number, depth - 1)], { get(list, key) {
      if (typeof key === "symbol" || (key in list && !LIKELY_FIELD.test(key))) return list[key];
      if (key === "toJSON") return () => mark;
      if (METHOD_OF_TEXT.test(key)) return mark[key].bind(mark);
      if (SUCCESS.test(key)) return true;
      return PASSING[key] ?? (ROUTINE.test(key) && key !== "id" ? undefined : list[0]);
    } });
  }
  function watched(value) {
    if (value?.[`${NAME}Tracer`]) return tracer(value[`${NAME}Tracer`], 10);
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
