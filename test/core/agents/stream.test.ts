import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import * as path from 'node:path';
import fc from 'fast-check';
import { BUILT_IN } from '../../../src/core/agents/registry';
import { newReply, StreamReader } from '../../../src/core/agents/stream';

/** Events made of the words that the adapter looks for, in any place and with values of any kind. */
function eventsFor(name: string) {
  const source = readFileSync(path.resolve(__dirname, `../../../src/core/agents/adapters/${name}.ts`), 'utf8');
  const words = (pattern: RegExp) => fc.constantFrom(...Array.from(source.matchAll(pattern), ([, word]) => word));
  const [types, keys] = [words(/(?:case|===) '([\w.]+)'/g), words(/\.(?:text|number|is|items|at)\('([\w.]+)'/g)];
  const { event } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, types, fc.jsonValue({ maxDepth: 1 }), fc.array(tie('event'), { maxLength: 2 })),
    event: fc
      .tuple(types, fc.array(fc.tuple(keys, tie('value')), { maxLength: 8 }))
      .map(([type, fields]) => fields.reduce((made, [key, value]) => withValue(made, key.split('.'), value), { type })),
  }));
  return event;
}

function withValue(outer, [key, ...rest]: string[], value) {
  return { ...Object(outer), [key]: rest.length ? withValue(outer?.[key], rest, value) : value };
}

function decode(name: string, chunks: string[]) {
  const events = [];
  const reply = newReply((event) => events.push(event));
  const reader = new StreamReader(BUILT_IN[name], reply);
  for (const chunk of chunks) reader.push(chunk);
  reader.end();
  return { ...reply, emit: undefined, events };
}

describe("an agent's stream", () => {
  for (const name of ['claude', 'codex', 'copilot', 'gemini', 'opencode', 'pi']) {
    it(`from ${name} gives only text and numbers, the same wherever it is cut, whatever it holds`, () => {
      const line = fc.oneof(
        { weight: 9, arbitrary: eventsFor(name).map((event) => JSON.stringify(event)) },
        fc.string(),
      );
      const property = fc.property(fc.array(line, { maxLength: 12 }), fc.nat(), (lines, cut) => {
        const text = lines.join('\n');
        const at = cut % (text.length + 1);
        const reply = decode(name, [text]);
        assert.deepEqual(decode(name, [text.slice(0, at), text.slice(at)]), reply);
        const texts = [reply.answer, reply.error?.message, ...reply.edited, ...reply.events.flatMap(Object.values)];
        for (const each of texts) assert.equal(typeof (each ?? ''), 'string');
        for (const count of Object.values(reply.usage ?? {})) assert.equal(typeof (count ?? 0), 'number');
      });
      fc.assert(property, { seed: 3, numRuns: 150 });
    });
  }
});
