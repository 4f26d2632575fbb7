// What a name and a value say about being a secret, wherever the two were found.

const PASSWORD_NAME = /PASS(?:WORD|WD|PHRASE)|(?<!^|BY|COM|SUR)PASS_?\d*$|(?<!^|OLD)PWD$|_PW$/;
const SECRET_NAME =
  /(?:SECRET|TOKEN|CREDENTIALS?|(?:API|ACCESS|ACCOUNT|PRIVATE|SECRET|ENCRYPTION|SIGNING|MASTER)_?KEY)(?![A-Z])|_AUTH$/;
const DOUBTFUL_NAME = /(?:^|_)(?:KEYS?|AUTH|PAT|SALT|COOKIE|WEBHOOK|SECRETS|TOKENS)(?:_|$)/;
const PUBLIC_KEY_NAME = /(?:^|_)(?:PROJECT|CACHE|PUBLIC|PUBLISHABLE|PARTITION|SORT|IDEMPOTENCY|ISSUE|OBJECT)_KEY$/;
/** `SECRET_NAME` and `TOKEN_FILE` tell about a secret, and hold none. */
const ABOUT_A_SECRET =
  /_(?:FILE|PATH|DIR|NAME|TYPE|KIND|MODE|HEADER|LABEL|FIELD|PREFIX|PROVIDER|STORE|BACKEND|HELPER|COMMAND|CMD|ENV|VAR|ARN|REGION|PROJECT|ISSUER|AUDIENCE|SCOPES?|ALG|ALGORITHM|POLICY|LENGTH|LIMIT|TTL|EXPIRY|EXPIRES_IN|ENABLED|REQUIRED|ENDPOINT|HOST|SOCK|USER|USERNAME)$/;
/** A name is about its last word, apart from one that only says which of several it is. */
const ENDS_AS_SECRET =
  /(?:PASS(?:WORD|WD|PHRASE)?|PWD?|SECRET|TOKEN|CREDENTIALS?|KEY)(?:_?\d+|_(?:PROD|PRODUCTION|STAGING|STAGE|DEV|TEST|QA|LOCAL|LIVE|CI|OLD|NEW|ADMIN|ROOT|DB|RO|RW|VALUE))*$/;
/** A number, or short words and numbers in one case: `3600`, `argon2id`, `X-API-KEY`. */
const SETTING =
  /^(?:(?:[a-z]{1,14}(?:\d{1,4}[a-z]{0,2})?|[A-Z]{1,14}\d{0,4}|[A-Z][a-z]{1,13}|\d+[a-z]{0,3})(?:[-_.,: ]|$)){1,5}$/;
const STAND_IN =
  /^(?:\$(?:[({]|env:|[\w.]+(?:$|[/:-]))|[<{[(](?:[<{[(%]|$|.*[>}\])][,;]?$)|%\w+%|%[s(]|(?:true|false|null|none|undefined|string|required|optional|secret|token|pass|pwd|passw(?:or)?d|postgres|root|admin|guest|test|redacted)$)|[$#{]\{|example|placeholder|change[-_]?me|your[-_]|x{5}|\*{3}|\.{3}|…/i;

export type Secrecy = 'password' | 'secret' | 'doubtful';

function wordsOf(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replace(/\W/g, '_')
    .toUpperCase();
}

/** `PASSWORD_HASHER=argon2` is a setting, where `PASSWORD_ALICE=k3!x9pq` is a secret. */
export function isMereSetting(name: string, value: string): boolean {
  return value.length < 60 && SETTING.test(value) && !ENDS_AS_SECRET.test(wordsOf(name)) && !looksRandom(value);
}

/** Most things called a key are no secret, so under a `doubtful` name only the value can tell. */
export function secrecyOf(name: string): Secrecy | undefined {
  const words = wordsOf(name);
  if (ABOUT_A_SECRET.test(words) || PUBLIC_KEY_NAME.test(words)) return undefined;
  if (/_UR[LI]$/.test(words)) return words.includes('WEBHOOK') ? 'doubtful' : undefined;
  const sure = PASSWORD_NAME.test(words) ? 'password' : SECRET_NAME.test(words) ? 'secret' : undefined;
  if (sure) return words.endsWith('_ID') ? 'doubtful' : sure;
  return DOUBTFUL_NAME.test(words) ? 'doubtful' : undefined;
}

/** A template, a reference, or what documentation writes where a secret would go. */
export function isStandIn(value: string): boolean {
  // A random password may begin as a reference does, but does not go on as one.
  return STAND_IN.test(value) && !(/^[$<{[(][^<>{}[\]()]*$/.test(value) && /[a-z]/.test(value) && looksRandom(value));
}

/** A word has at most one short number in it, and seldom changes case. */
export function looksRandom(value: string): boolean {
  return value.split(/[^A-Za-z\d]+/).some((piece) => {
    if (piece.length < 6 || /^\d+$/.test(piece)) return false;
    const humps = piece.match(/[a-z][A-Z]/g)?.length ?? 0;
    return /\d[A-Za-z]+\d|\d{5}/.test(piece) || (piece.length >= 12 && humps * 4 >= piece.length);
  });
}

export function isPath(value: string, secrecy?: Secrecy): boolean {
  // A dot is common in a password, and makes no file name of it.
  if (secrecy === 'password' && !/[\\/]/.test(value)) return false;
  // One key in 64 begins with a slash.
  if (/^[A-Za-z\d+/]{20,}=*$/.test(value) && /[A-Z]/.test(value) && looksRandom(value)) return false;
  if (/^(?:(?:~|\.{1,2})?\/[\w.@ /+-]+$|[A-Za-z]:[\\/])/.test(value)) return true;
  return /^[\w./-]+$/.test(value) && /\/|\.[a-z][a-z\d]{1,4}$/.test(value) && !looksRandom(value);
}

/** Whether a value can be masked wherever it appears, with no fear of hitting an ordinary word, number or path. */
export function isDistinctive(value: string, secrecy: Secrecy): boolean {
  if (value.length < 6 || /^[\d.]+[a-z]{0,2}$/.test(value) || isStandIn(value) || isPath(value, secrecy)) return false;
  if (secrecy === 'doubtful') return value.length >= 12 && looksRandom(value);
  if (/^[A-Za-z][a-z]*$/.test(value)) return value.length >= 16;
  return value.length >= 12 || /[^A-Za-z_. -]/.test(value);
}
