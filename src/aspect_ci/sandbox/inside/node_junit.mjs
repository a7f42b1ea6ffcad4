// A JUnit reporter for `node --test`. Node's own leaves out each test's file, so tests with one
// name can't be told apart; it also omits failed hooks, and why a file would not load.
import { relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const quoted = (text) =>
  `"${String(text)
    .replace(/[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]/g, "")
    .replace(/[&<>"\n]/g, (character) => `&#${character.charCodeAt(0)};`)}"`;

const absolute = (file = "") => (file.startsWith("file:") ? fileURLToPath(file) : resolve(file));

function element({ file, suite, name, skipped, failure }) {
  const state = failure ? `<failure message=${quoted(failure)}/>` : skipped ? "<skipped/>" : "";
  const where = `file=${quoted(relative(".", file))} classname=${quoted(suite)}`;
  return `<testcase ${where} name=${quoted(name)}>${state}</testcase>\n`;
}

export default async function* (events) {
  const cases = [];
  const open = []; // the tests that have started and not ended, by depth
  const printed = new Map();
  for await (const { type, data } of events) {
    if (type === "test:stderr") {
      const file = absolute(data.file);
      printed.set(file, `${printed.get(file) ?? ""}${data.message}\n`.slice(-8000));
    } else if (type === "test:start") {
      open[data.nesting] = { name: data.name, first: cases.length };
    } else if (type === "test:pass" || type === "test:fail") {
      const file = absolute(data.file ?? data.name);
      const skipped = data.skip !== undefined || data.todo !== undefined;
      const error = type === "test:fail" && !skipped ? data.details.error : undefined;
      const failure = error && String(error.cause?.message || error.message || "failed");
      const inner = cases.slice(open[data.nesting]?.first ?? cases.length);
      if (data.nesting === 0 && resolve(data.name) === file) {
        const cause = printed.get(file) || failure;
        if (failure) cases.push({ file, suite: "", name: relative(".", file), failure: cause });
      } else if (!inner.length) {
        const suite = open.slice(0, data.nesting).map((test) => test.name);
        cases.push({ file, suite: suite.join(" > "), name: data.name, skipped, failure });
      } else if (failure && error.failureType !== "subtestsFailed") {
        for (const test of inner) if (!test.skipped) test.failure = failure;
      }
    }
  }
  yield `<testsuites>\n${cases.map(element).join("")}</testsuites>\n`;
}
