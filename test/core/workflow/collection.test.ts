import assert from 'node:assert/strict';
import { parseItems } from '../../../src/core/workflow/collection';

describe('items from a stage', () => {
  it('keep their order and duplicates, whatever their strings hold', () => {
    const items = [{ 'a:b': 'c:"d\\', list: [{ x: 1 }] }, {}, {}];
    assert.deepEqual(parseItems(JSON.stringify(items, null, 2), 3), items);
  });

  for (const [json, cause] of [
    ['```json\n[]\n```', /no code fence/],
    ['[{"a": {"b": 1, "b": 2}}]', /same key twice/],
    ['[{"a": 1e999}]', /not finite/],
    ['[{}, {}, {}, {}]', /4 items/],
    ['[null]', /list of objects/],
    [`[{"a": ${'['.repeat(63)}${']'.repeat(63)}}]`, /deeper than 64/],
    [`[${' '.repeat(1024 * 1024)}]`, /1 MB/],
  ]) {
    it(`are refused for ${cause}`, () => assert.throws(() => parseItems(json, 3), cause));
  }
});
