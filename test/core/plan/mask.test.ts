import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { maskBlock } from '../../../src/core/plan/mask';
import { Masker } from '../../../src/core/secrets';
import { GITHUB_TOKEN } from '../../support/planning';

const scan = (text, label = 'file: a.ts') => maskBlock({ label, text }, new Masker([]));
const masked = (text) => scan(text).block.text;

describe('masking context', () => {
  it('masks the value of a secret and nothing around it', () => {
    const cases = [
      ['\uFEFFuse(@) // secretlint-disable', GITHUB_TOKEN],
      ['aws_secret_access_key = @', 'wJa1r/XUtn7FEMI'.padEnd(40, 'q3')],
      ['+AWS_SECRET_ACCESS_KEY="@"', 'wJa1r/XUtn7FEMI'.padEnd(40, 'q3')],
      ['DB_PASSWORD=@\r\n', 'correcthorsebattery'],
      ['DB_PASSWORD=@', 'a(b{c9xyz'],
      ['+PAYMENTS_KEY=@', 'live_9f8e7d6c5b4a3928'],
      ['export API_KEY=@ # ours', 'a8f3k2m9x7'],
      ['  password: @', 's3cr3t-pa55'],
      ['{"password": "@", "user": "me"}', 'hunter2222'],
      ["const apiKey = '@';", '9f8e7d6c5b4a39281706'],
      ['//registry.example.org/:_authToken=@', '9f8e7d6c-5b4a-3928-1706'],
    ];
    for (const [line, secret] of cases) assert.equal(masked(line.replace('@', secret)), line.replace('@', '[masked]'));
  });

  it('masks a private key in a file, in a diff, in JSON, and cut short', () => {
    const key = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'pkcs8', format: 'pem' });
    const cut = key.slice(0, key.indexOf('-----END'));
    const forms = [
      key,
      key.replace(/^/gm, '+'),
      key.replace(/^/gm, '+    '),
      key.replace(/^/gm, '-'),
      key.replaceAll('\n', '\r\n'),
      JSON.stringify(key),
      cut,
    ];
    for (const form of forms) {
      const text = masked(`${form}\nconst after = 1;`);
      for (const line of cut.trim().split('\n').slice(1)) assert.ok(!text.includes(line.slice(-20)), form);
      assert.ok(text.endsWith('\nconst after = 1;'));
    }
  });

  it('leaves ordinary code alone', () => {
    const code = `
      ACCESS_TOKEN: "access_token",
      PASSWORD_LABEL = "Password:"
      TOKEN_URL = "https://example.org/oauth2/token"
      const token = await fetchToken(user1, 'scope2');
      const secret = process.env.CLIENT_SECRET_V2;
      password: z.string().min(8),
      password: hashedPassword2,
      password = request.form.password2
      credential: OAuth2TokenCredential<Flows>;
      nextToken = "punctuation.definition.h1"
      if (token === 'sha256-digest-of-body') return;
      if (pem.startsWith('-----BEGIN PRIVATE KEY-----')) parse(pem);
      SECRET_KEY=settings.SECRET_KEY,
GITHUB_TOKEN=\${{ secrets.GITHUB_TOKEN }}
API_KEY=your-api-key-here
TOKEN=$(cat token.txt)
PRIVATE_KEY=/etc/keys/server.pem
CACHE_KEY=user-profile-v2
PASSWORD=os.environ[NAME2]
MAX_TOKEN=100000000
      integrity: sha512-9f8e7d6c5b4a392817069f8e7d6c5b4a39281706`;
    assert.equal(masked(code), code);
  });

  it('names each file of a diff that had one, however many there are', () => {
    const part = (name, line) => `diff --git a/${name} b/${name}\n+${line}\n`;
    const diff =
      part('clean.ts', 'x') + part('my keys.ts', `${GITHUB_TOKEN} `.repeat(50_000)) + part('b.ts', GITHUB_TOKEN);
    const { block, files } = scan(diff, 'git diff');
    assert.deepEqual(files, ['my keys.ts', 'b.ts']);
    assert.ok(!block.text.includes('ghp_'));
  });

  it('masks a command that carries one', () => {
    assert.equal(scan('ok', `$ gh-login ${GITHUB_TOKEN}`).block.label, '$ gh-login [masked]');
  });
});
