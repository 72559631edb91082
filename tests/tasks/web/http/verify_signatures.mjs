// Reads {directory, messages} as JSON, and prints for each message "ok" or why it is refused.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(`${process.argv[2]}/`);
const { verify, jwkToKeyID, helpers } = require("web-bot-auth");
const { verifierFromJWK } = require("web-bot-auth/crypto");
const signatures = require("http-message-sig");

const { directory, messages } = JSON.parse(readFileSync(0, "utf8"));
const [key] = directory.keys;
const keyid = await jwkToKeyID(key, helpers.WEBCRYPTO_SHA256, helpers.BASE64URL_DECODE);
const check = await verifierFromJWK(key);
const checkKey = (data, signature, params) => {
  if (params.keyid !== keyid || key.kid !== keyid) throw new Error("unknown key");
  return check(data, signature, params);
};
for (const message of messages) {
  const verdict = (message.response ? signatures.verify : verify)(message, checkKey);
  console.log(await verdict.then(() => "ok", (error) => error.message));
}
