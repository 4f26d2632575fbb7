import assert from 'node:assert/strict';
import fc from 'fast-check';
import { Masker, redactArguments, secretsInArguments, secretsInEnvironment } from '../../src/core/secrets';

const SECRET = 'zq81-fake-77-value';

describe('secrets', () => {
  it('are the values of variables with a secret word in their name, but no words, numbers or paths', () => {
    const secret = {
      MY_TOKEN: `${SECRET}1`,
      api_key: `${SECRET}2`,
      PGPASSWORD: 'hunter22',
      AWS_SECRET_ACCESS_KEY: '/q7Hc2Lw9/Zt4Rb8Nx3Kd6Vf1',
      STRIPE_KEY: '9f8e7d6c5b4a3928',
      SMTP_PASSWORD: 'Plum.summer24.com',
      MYSQL_PWD: '(Plum-winter',
      REDIS_AUTH: 'PlumTreeredis77',
      DBPASS: 'hunter23',
      DB_PASSWORD_PROD: 'hunter24',
      PASSWORD_ALICE: 'Summer2024!',
    };
    const plain = {
      MONKEY: SECRET,
      PASSWORD_HASHER: 'argon2',
      SMTP_AUTH: 'cram-md5',
      PROXY_BYPASS: 'host1,host2',
      OLDPWD: '/home/zoë/app2',
      TOKENIZER: SECRET,
      SHORT_KEY: 'eleven-char',
      MAX_TOKEN: '1234567890123',
      SONAR_PROJECT_KEY: 'payments-service',
      ROUTING_KEY: 'orders.created-v2',
      DB_PASSWORD: 'development',
      SECRET_NAME: 'prod-db-credentials',
      GOOGLE_APPLICATION_CREDENTIALS: 'keys/service-account.json',
      KEY_FILE: '/home/me/.ssh/id',
      KEY_PATH: 'C:\\Users\\me\\id',
    };
    assert.deepEqual(secretsInEnvironment({ ...secret, ...plain }), Object.values(secret));
    assert.deepEqual(secretsInEnvironment({ DATABASE_URL: 'postgres://app:k3x9pq7w@db/app' }), ['k3x9pq7w']);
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

  it('leaves a path alone that has the words of a password, however it is cut', () => {
    const text = 'apps/pay-service pay-service/a pay-service.ts: pay-service. And pay-service';
    const stream = new Masker(['pay-service']).stream();
    assert.equal(
      [...text].map(stream.push).join('') + stream.flush(),
      'apps/pay-service pay-service/a pay-service.ts: [masked]. And [masked]',
    );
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

describe('secrets by shape', () => {
  const RANDOM = 'q7Hc2Lw9Zt4Rb8Nx3Kd6Vf1Mj5Gs0PyA';
  const found = [
    ['run PGPASSWORD=§ psql', 'sunshine'],
    ['DB_PASSWORD=§', 'Summer.Time'],
    ['AccountKey=§;Suffix=net', `${RANDOM}==`],
    ['PGPASSWORD=§', 'sunshine'],
    [' REDIS_PASS="§"', 'two words'],
    ['-MYSQL_PWD=§', 'k3!x=9;z'],
    ['SECRET_KEY_BASE=§', RANDOM],
    ['AWS_SECRET_ACCESS_KEY=§', `/${RANDOM}/q`],
    ['      POSTGRES_PASSWORD: §', 'hunter22'],
    ['spring.datasource.password=§', 'hunter22'],
    ['Server=db;Password=§;Pooling=true', 'hunter22'],
    ['  POSTGRES_PASSWORD: §', 'PlumOrchard'],
    ['password: §', 'PlumYaml42'],
    ['password = §', 'hunter22'],
    ['Server=db;User Id=sa;Password=§;', 'PlumSql!x'],
    ['curl -s -u admin:§ https://x.invalid', 'sunshine'],
    ['  --user "admin:§"', 'k3x9pq7w'],
    ['const password: string = "§";', 'hunter22'],
    ['os.environ["API_TOKEN"] = "§"', RANDOM],
    ['<password>§</password>', 'hunter22'],
    ['ENV API_TOKEN §', RANDOM],
    ['login --password § --quiet', 'hunter22'],
    ['The token: §. It was refused.', RANDOM],
    ['GET /items?page=2&access_token=§&all=1', RANDOM],
    ['Connecting to postgres://app:§@db.invalid/app', 'k3x@pq7w'],
    ['redis://:§@cache', 'sunshine'],
    ['https://§@git.invalid/team/app', RANDOM],
    ['-H "Authorization: Bearer §"', RANDOM],
    ['Authorization: Basic §', 'bWFkZTp1cC1oZXJlcw=='],
    ['`§`', `sk_live_${RANDOM}`],
    ['§', `sk-ant-api03-${RANDOM}`],
    ['id §,', 'AKIA'.padEnd(20, 'Q7')],
    ['§', `eyJ${RANDOM}.eyJ${RANDOM}.${RANDOM}`],
    ['-----BEGIN RSA PRIVATE KEY-----\n§\n-----END RSA PRIVATE KEY-----', `${RANDOM}${RANDOM}\n${RANDOM}`],
  ];
  const withEach = (fill) => found.map(([line, secret]) => `${line.replace('§', fill(secret))}\n`).join('');
  const [text, masked] = [withEach(String), withEach(() => '[masked]')];
  const masker = new Masker([]);

  it('are masked in text and in JSON, and masking again changes nothing', () => {
    assert.equal(masker.mask(text), masked);
    assert.equal(JSON.parse(masker.mask(JSON.stringify(text))), masked);
    assert.equal(masker.mask(masked), masked);
  });

  it('are masked however a stream is cut, also in a very long line', () => {
    const long = JSON.stringify(text.repeat(40));
    const property = fc.property(fc.integer({ min: 1, max: 40 }), fc.boolean(), (size, isLong) => {
      const [whole, step] = isLong ? [long, size * 97] : [text, size];
      const stream = masker.stream();
      let passed = '';
      for (let at = 0; at < whole.length; at += step) passed += stream.push(whole.slice(at, at + step));
      assert.equal(passed + stream.flush(), masker.mask(whole));
    });
    fc.assert(property, { seed: 5, numRuns: 150 });
  });

  it('do not hold up ordinary text', () => {
    assert.equal(masker.stream().push('The token is read once'), 'The token is read once');
  });

  it('are not seen in code, paths or prose', () => {
    const plain = `
      password = getPassword()
      const password = options.password2;
      connect(user=name, password=password2)
      def sign(private_key: ed25519.Ed25519PrivateKey)
      const API_KEY = readKey('v2');
      TOKEN=$(cat token.txt) PASSWORD="$1" --password-stdin
      Pass the token: it expires. Send a Bearer authentication header.
      tests/test_token.py::test_refresh_1 PASS: test_login2
      SONAR_PROJECT_KEY=payments-service
      PASSWORD_RESET_TIMEOUT=3600
      PASSWORD_HASHER=argon2
      PASSWORD_PROMPT="Enter your password"
      MAX_TOKEN_COUNT=unlimited
      password_encoding: "base64"
      password: Uint8Array
      password = hashed2
      DB_PASSWORD: string
      DB_PASSWORD: process.env.DB_PASSWORD
      docker run -u 1000:1000 --user app:www-data http://localhost:3000?email=bob@x.invalid
      SECRET_NAME=prod-db-credentials
      GOOGLE_APPLICATION_CREDENTIALS=keys/service-account.json
      postgres://postgres:postgres@localhost:5432 https://user:\${PASSWORD}@host http://localhost:3000/@me
      ssh://git@git.invalid/app task-list-of-2024-everything sk-learn-is-a-python-library
      npm_config_registry_of_this_project key: 9f8e7d6c5b4a392817069f8e7d6c5b4a39281706`;
    assert.equal(masker.mask(plain), plain);
  });
});
