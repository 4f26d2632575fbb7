// Finds secrets by how they are written. Every log passes through here, so the text is searched only for a few
// signs, and the rules look at what follows each. A log is often JSON, in which `\n` ends a line and `\"` is a quote.
import { isDistinctive, isMereSetting, isPath, isStandIn, looksRandom, type Secrecy, secrecyOf } from './secret-values';

export type Range = [start: number, end: number];

/** No rule looks further back from the start of a secret. */
export const CONTEXT_CHARS = 512;
/** No rule but the one for private keys looks further ahead. */
const LONGEST_VALUE = 8192;
const LONGEST_KEY = 32_768;

/** The prefixes that providers give their keys, and what follows them. */
const TOKENS: [prefixes: string, rest: RegExp][] = [
  ['ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ lin_api_', /\w{30,255}/y],
  ['npm_ hf_ gsk_ ntn_ shpat_ shpca_ shppa_ shpss_ dop_v1_ xai-', /[A-Za-z\d]{30,255}/y],
  ['sk_live_ sk_test_ rk_live_ rk_test_ whsec_ vcp_ vci_ vca_ vcr_ vck_', /[A-Za-z\d]{16,255}/y],
  ['glpat- glsa_ dckr_pat_ figd_ hvs. hvb. hvr. AIza GOCSPX- ya29. pypi-AgE', /[\w-]{20,2000}/y],
  ['xoxa- xoxb- xoxo- xoxp- xoxr- xapp-', /\d[A-Za-z\d-]{10,255}/y],
  ['sk-', /(?=[\w-]{0,60}[A-Za-z\d]{16})[\w-]{20,255}/y],
  ['AKIA ASIA', /[A-Z\d]{16}\b/y],
  ['dapi', /[a-f\d]{32}\b/y],
  ['glc_ ops_ey', /[A-Za-z\d+/]{32,2000}={0,2}/y],
  ['SG.', /[\w-]{16,128}\.[\w-]{16,128}/y],
  ['eyJ', /[\w-]{8,1000}\.eyJ[\w-]{8,6000}\.[\w-]{8,1000}/y],
];
const REST_BY_PREFIX = new Map(
  TOKENS.flatMap(([prefixes, rest]) => prefixes.split(' ').map((prefix) => [prefix, rest] as const)),
);
const PREFIXES = [...REST_BY_PREFIX.keys()];
const LONGEST_PREFIX = Math.max(...PREFIXES.map(({ length }) => length));
const STARTS_WORD = /(?<=^|[^A-Za-z\d]|\\[nrt])/y;

const PRIVATE_KEY_SIGN = /PRIVATE KEY(?: BLOCK)?-----/g;
/** The lines of a key may carry a diff's signs, and a hunk may end before the key does. */
const PRIVATE_KEY =
  /(?<=-----BEGIN [A-Z\d ]{0,40}-----)(?:\\{1,2}[nr]|[-+\s]){1,100}((?:[\w-]{1,20}: .{1,100}\r?\n[-+\s]{0,40}){0,3}[A-Za-z\d/][A-Za-z\d+/=]{39,8000}(?:(?:\\r)?(?:\\{1,2}n|\r?\n[-+ \t]{0,40})[A-Za-z\d+/=]{1,100}(?=[\r\n\\-]|$)){0,200})/dy;
const ADDRESS =
  /([^\s:/?#@"'`\\]{0,100})(?::(?!\d{1,5}[?#])([^\s/"'`\\]{1,200}))?@(?=[\w[])|hooks\.slack\.com\/services\/(T\w{1,40}\/B\w{1,40}\/\w{1,60})/dy;
const LOGIN = /(?:\\?["'])?([\w.@+-]{1,100}):([^\s"'`\\/][^\s"'`\\]{0,200})/dy;
const AFTER_CURL = /(?<=curl [^\n|;]{0,400})/y;
const CREDENTIALS = /[\w+/.~-]{12,8000}={0,2}/y;

const NAME_BEFORE = /(?<=(?:^|[^\w-]|\\[nrt])((?:(?<!\\)[\w-]){1,100}))/y;
const STARTS_LINE = /(?<=(?:^|[\r\n]|\\n)[-+ \t]{0,40}(?:export )?)/y;
const ENDS_LINE = /[ \t]{0,40}(?:$|[\r\n#"`]|\\[rn"])/y;
const QUOTED = /(\\?["'`])((?:(?!\1)[^\r\n"\\]|\\[^\r\n"nr]){1,8000}?)\1/dy;
/** The value is its second group, as in `QUOTED`. */
const ELEMENT = /()([^\s<>\\]{1,8000})<\//dy;
const REST_OF_WORD = /(?:[^\s"'`\\]|\\[^\s"nrt]){1,8000}/y;
const INLINE_VALUE = /[^\s"'`\\&;,:=|]{1,8000}={0,2}/y;
/** On a line of its own, this is a value in YAML or an INI file, where `hashed2` and `Uint8Array` are code. */
const NO_IDENTIFIER = /^(?!.*(?:[Bb]ase64|[Ss]ha\d|[Ii]nt\d)).*?(?:\d.*\d|[!@#%^*]\w|^[A-Z].*[\d!]$)/;
const MEMBER = /^[a-z_$][\w$]{0,24}(?:[?!]?\.[a-z_$][\w$]{0,40})+!?$/i;

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

function token(text: string, { 0: prefix, index }: RegExpExecArray): Range | undefined {
  const pattern = matchAt(STARTS_WORD, text, index) && REST_BY_PREFIX.get(prefix);
  const rest = pattern && matchAt(pattern, text, index + prefix.length)?.[0];
  return rest && /[A-Z\d]/.test(rest) && !/x{8}|EXAMPLE/i.test(rest)
    ? [index, index + prefix.length + rest.length]
    : undefined;
}

function inAddress(text: string, at: number): Range | undefined {
  const match = matchAt(ADDRESS, text, at);
  if (!match) return undefined;
  const [, user = '', password, hook] = match;
  if (hook) return isStandIn(hook) ? undefined : match.indices?.[3];
  if (password && password !== 'x-oauth-basic')
    return password === user || isStandIn(password) ? undefined : match.indices?.[2];
  return user.length >= 20 && looksRandom(user) ? match.indices?.[1] : undefined;
}

/** As in `curl -u name:password`. Other programs take `-u name:group`. */
function inLogin(text: string, at: number): Range | undefined {
  const match = matchAt(LOGIN, text, at);
  const [, user, password = ''] = match ?? [];
  if (!match || password === user || isStandIn(password)) return undefined;
  const isSecret =
    matchAt(AFTER_CURL, text, at) || (isDistinctive(password, 'password') && !isMereSetting('', password));
  return isSecret ? match.indices?.[2] : undefined;
}

function inHeader(text: string, at: number): Range | undefined {
  const value = matchAt(CREDENTIALS, text, at)?.[0].replace(/\.$/, '');
  const isSecret =
    value &&
    (looksRandom(value) || /^(?:[A-Za-z\d+/]{4})*[A-Za-z\d+/]{2}[A-Za-z\d+/=]=$/.test(value)) &&
    !isStandIn(value) &&
    !isPath(value);
  return isSecret ? [at, at + value.length] : undefined;
}

function isNoValue(value: string, secrecy: Secrecy, isVariable: boolean): boolean {
  const isMember = MEMBER.test(value) && (!isVariable || /env|conf|setting|pass|token|secret|key/i.test(value));
  return (
    isMember ||
    isStandIn(value) ||
    isPath(value, isVariable ? secrecy : undefined) ||
    value.includes('://') ||
    /^[\w.$]+[([<].*[)\]>]$/.test(value)
  );
}

/** As in `.env` and the output of `env`, where a name in capitals is given nothing but data. */
function isSecretVariable(value: string, secrecy: Secrecy): boolean {
  if (secrecy === 'doubtful') return value.length >= 16 && looksRandom(value);
  const isCode = /^[A-Z_]+$|[,;([{]$|^[a-z_]*(?:token|secret|key|password)[a-z_]*$/.test(value);
  return !isCode && (secrecy === 'password' ? value.length >= 4 : value.length >= 8 && !/^[\d._]+$/.test(value));
}

/** Code says `ACCESS_TOKEN: "access_token"` far more often than it holds a secret, so there the value must look like one. */
function isSecretInCode(value: string, secrecy: Secrecy, isLiteral: boolean): boolean {
  if (secrecy === 'doubtful' || /\s/.test(value)) return false;
  if (secrecy === 'secret') return value.length >= 16 && looksRandom(value);
  const isPassword = isLiteral && /\d|\w[!@#%^*]|[!@#%^*]\w/.test(value) && !/passw|pwd/i.test(value);
  return isPassword ? isDistinctive(value, secrecy) : value.length >= 8 && looksRandom(value);
}

function assigned(text: string, { 0: whole, 1: sign = '', index }: RegExpExecArray): Range | undefined {
  const at = index + whole.length;
  const nameEnd = at - sign.length;
  const written = matchAt(NAME_BEFORE, text, nameEnd)?.[1] ?? '';
  const name = written.replace(/^-+/, '');
  const secrecy = secrecyOf(name);
  if (!secrecy) return undefined;
  const isCapitals = name === name.toUpperCase();
  const quoted = matchAt(sign === '>' ? ELEMENT : QUOTED, text, at);
  if (sign === '>' && !quoted) return undefined;
  const word = !quoted && matchAt(STARTS_LINE, text, nameEnd - name.length) && matchAt(REST_OF_WORD, text, at)?.[0];
  const wholeLine = word && matchAt(ENDS_LINE, text, at + word.length) ? word : undefined;
  // `NAME=…`, a Dockerfile's `ENV NAME …`, a Compose file's `NAME: …`, or a connection string's `;Password=…`.
  const isVariable = isCapitals
    ? sign === '=' || sign === ' ' || (sign === ': ' && secrecy === 'password' && name.includes('_') && !!wholeLine)
    : sign === '=' && secrecy === 'password' && text[nameEnd - name.length - 1] === ';';
  const isSecret = (value: string, isLiteral: boolean): boolean =>
    !isNoValue(value, secrecy, isVariable) &&
    !isMereSetting(name, value) &&
    (isVariable
      ? isSecretVariable(value, secrecy) && (isLiteral || isDistinctive(value, secrecy))
      : isSecretInCode(value, secrecy, isLiteral));

  if (quoted) return isSecret(quoted[2] ?? '', true) ? quoted.indices?.[2] : undefined;
  if (wholeLine && (isVariable || (NO_IDENTIFIER.test(wholeLine) && !/[([{<;]|,$/.test(wholeLine))))
    return isSecret(wholeLine, true) ? [at, at + wholeLine.length] : undefined;
  const inline = matchAt(INLINE_VALUE, text, at)?.[0] ?? '';
  if (/[([{<]/.test(inline)) return undefined;
  const value = inline.replace(/[.)\]}>]{1,9}$/, '');
  // Without quotes, `password = hashed2` names a variable. A setting is in capitals, or has no spaces.
  const isSetting = written.startsWith('--') || (value === inline && (sign === '=' || isCapitals));
  return isSecret(value, isVariable ? secrecy === 'password' && text[at + value.length] === ' ' : isSetting)
    ? [at, at + value.length]
    : undefined;
}

interface Rule {
  sign: RegExp;
  read(text: string, sign: RegExpExecArray): Range | undefined;
}

const endOf = ({ 0: sign, index }: RegExpExecArray): number => index + sign.length;

/** None of these reads past the end of its line. */
const RULES: Rule[] = [
  { sign: new RegExp(PREFIXES.join('|').replaceAll('.', '\\.'), 'g'), read: token },
  {
    sign: /:\/\/|-u(?<=\s--?u)(?:ser[ =]| )/g,
    read: (text, sign) => (sign[0] === '://' ? inAddress : inLogin)(text, endOf(sign)),
  },
  {
    sign: /Bearer |ion\\?["']?: ?\\?["']?(?:Basic|[Tt]oken|bearer) /g,
    read: (text, sign) => inHeader(text, endOf(sign)),
  },
  {
    sign: /(?:token|secret|pass(?:word|wd|phrase)?|pwd|credentials?|key|auth)(?:_\w{1,20})?((?:\\?["']\]?)?[ \t]{0,20}(?::=|=>|=|:(?: ?[\w&][\w<>[\]| ]{0,30} =(?= ))?)[ \t]{0,20}|>(?<=<[\w-]{1,60}>)| (?<=(?:--|(?:^|\n|\\n)[-+ ]?ENV )[\w-]{1,60} ))/gi,
    read: assigned,
  },
];

/** In no order, and they may overlap. */
export function findShapes(text: string): Range[] {
  const ranges: Range[] = [];
  const scan = ({ sign, read }: Rule): void => {
    for (let found = matchAt(sign, text, 0); found; found = sign.exec(text)) {
      const range = read(text, found);
      if (range) ranges.push(range);
    }
  };
  for (const rule of RULES) scan(rule);
  scan({ sign: PRIVATE_KEY_SIGN, read: (_, sign) => matchAt(PRIVATE_KEY, text, endOf(sign))?.indices?.[1] });
  return ranges;
}

/** Where the ending starts about which more text could change the answer of `findShapes`. */
export function undecidedFrom(text: string): number {
  const line = Math.max(text.length - LONGEST_VALUE, text.lastIndexOf('\n') + 1);
  let cut = Math.max(line, text.length - LONGEST_PREFIX);
  const mayBeginToken = (at: number): boolean =>
    Boolean(matchAt(STARTS_WORD, text, at)) && PREFIXES.some((prefix) => prefix.startsWith(text.slice(at)));
  while (cut < text.length && !mayBeginToken(cut)) cut++;
  for (const { sign } of RULES) cut = Math.min(cut, matchAt(sign, text, line)?.index ?? cut);
  let key = matchAt(PRIVATE_KEY_SIGN, text, Math.max(0, text.length - LONGEST_KEY));
  for (; key; key = PRIVATE_KEY_SIGN.exec(text)) {
    const isOpen = text.slice(Math.max(0, key.index - 40), key.index).includes('-----BEGIN ');
    if (isOpen && !text.includes('-----END ', key.index)) return Math.min(cut, key.index);
  }
  return cut;
}
