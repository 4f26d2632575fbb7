import assert from 'node:assert/strict';
import fc from 'fast-check';
import { Masker, redactArguments, secretsInArguments, secretsInEnvironment } from '../../src/core/secrets';

const SECRET = 'zq81-fake-77-value';

describe('secrets', () => {
  it('are the long values of variables with a secret word in their name, but no numbers or paths', () => {
    const secret = { MY_TOKEN: `${SECRET}1`, api_key: `${SECRET}2`, PASSWORD: `${SECRET}3` };
    const plain = {
      MONKEY: SECRET,
      TOKENIZER: SECRET,
      SHORT_KEY: 'eleven-char',
      MAX_TOKEN: '1234567890123',
      KEY_FILE: '/home/me/.ssh/id',
      KEY_PATH: 'C:\\Users\\me\\id',
    };
    assert.deepEqual(secretsInEnvironment({ ...secret, ...plain }), Object.values(secret));
  });

  it('are found and redacted in arguments', () => {
    const args = ['--api-key', SECRET, '--token=short', `DB_PASSWORD=${SECRET}2`, '--model', 'big'];
    assert.deepEqual(secretsInArguments(args), [SECRET, `${SECRET}2`]);
    assert.equal(
      redactArguments(args).join(' '),
      '--api-key [masked] --token=[masked] DB_PASSWORD=[masked] --model big',
    );
  });
});

describe('Masker', () => {
  it('masks a secret as JSON spells it, and line by line as a diff shows it', () => {
    const key = 'first-line-of-"key"\nsecond-line-of-key';
    const masker = new Masker([key]);
    assert.equal(masker.mask(JSON.stringify({ key })), '{"key":"[masked]"}');
    assert.equal(masker.mask(key.replace(/^/gm, '+')), '+[masked]\n+[masked]');
  });

  it('leaves no part of two secrets that overlap', () => {
    assert.equal(new Masker(['abcdefghijkl', 'ghijklmnopqr']).mask('<abcdefghijklmnopqr>'), '<[masked]>');
  });

  it('rewrites a path literally, across chunks', () => {
    const stream = new Masker([SECRET]).replacing('/tmp/copy', '/$&').stream();
    assert.equal(stream.push('/tmp/co') + stream.push(`py/a ${SECRET}`) + stream.flush(), '/$&/a [masked]');
  });

  it('gives the same text however it is cut into chunks, and holds back less than one secret', () => {
    const word = (minLength, maxLength) => fc.string({ unit: fc.constantFrom('0', '1', '日'), minLength, maxLength });
    const property = fc.property(
      fc.array(word(2, 6), { minLength: 1, maxLength: 3 }),
      fc.array(word(0, 8), { maxLength: 12 }),
      (secrets, chunks) => {
        const masker = new Masker(secrets);
        const stream = masker.stream();
        const pushed = chunks.map((chunk) => stream.push(chunk)).join('');
        const rest = stream.flush();
        assert.equal(pushed + rest, masker.mask(chunks.join('')));
        assert.ok(secrets.every((secret) => !(pushed + rest).includes(secret)));
        assert.ok(rest.replaceAll('[masked]', '0').length < 6);
      },
    );
    fc.assert(property, { seed: 3, numRuns: 2000 });
  });
});
