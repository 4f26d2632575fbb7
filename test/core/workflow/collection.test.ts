import assert from 'node:assert/strict';
import { parseItems } from '../../../src/core/workflow/collection';

describe('items from a stage', () => {
  it('keep their order and duplicates, whatever their strings hold', () => {
    const items = [{ 'a:b': 'c:"d\\', list: [{ x: 1 }] }, {}, {}];
    assert.deepEqual(parseItems(JSON.stringify(items, null, 2), 3), items);
  });

  it('are found in a fence or amid prose', () => {
    for (const list of [[], [{ a: [{ b: '}]' }] }]])
      for (const text of ['```json\nLIST\n```', 'See [the notes](a.md):\n\n~~~\nLIST\n~~~\nThat is all [1].', '`LIST`'])
        assert.deepEqual(parseItems(text.replace('LIST', JSON.stringify(list, null, 1)), 3), list, text);
  });

  for (const [json, cause] of [
    ['Like [{"a": 1}], here:\n[{"a": 2}]', /not valid JSON/],
    ['Like [{"a": 1}], but there are none:\n[]', /not valid JSON/],
    ['[{"a": [{"b": 1}]', /not valid JSON/],
    ['[{"a": 1}]\n{"a": 2}', /not valid JSON/],
    ['- [ ] web\n- [ ] api', /not valid JSON/],
    ['{"items": [{"a": 1}]}', /list of objects/],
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
