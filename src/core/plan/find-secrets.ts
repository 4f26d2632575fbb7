export type Range = [start: number, end: number];

/** A name that ends in a word for a secret, and the value that it is given. */
const ASSIGNMENT =
  /(token|secret|passw(?:or)?d|credentials?|(?:api|access|private|secret|encryption|signing)[_-]?key(?:_id)?|_key(?==))(["']?[ \t]{0,20}(?::=|=>|[:=])[ \t]{0,20}["']?)([^\s"'`]{8,4000})/dgi;
/** A call, a template, a path, an address, a member such as `env.KEY`, or a stand-in. */
const NOT_A_VALUE =
  /^(?:[$<{[(=>]|%\w|~?\.{0,2}\/\w+[/.]|[\d.,;]+$|[a-z_$][\w$]{0,24}(?:[?!]?\.[a-z_$][\w$]{0,40})+!?[,;)]*$)|[()[\]{}][,;]?$|[$#{]\{|:\/\/|example|placeholder|your[-_]|x{5}|\*{3}/i;
const ENV_NAME = /^[-+ \t]*(?:export )?[A-Z0-9_]*$/;
/** The lines of a key may carry a diff's signs, and a hunk may end before the key does. */
const PRIVATE_KEY =
  /-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\\[nr]|[-+\s]){1,100}((?:[\w-]{1,20}: .{1,100}\r?\n[-+\s]{0,40}){0,3}[A-Za-z0-9/][A-Za-z0-9+/=]{39,8000}(?:(?:\\r)?(?:\\n|\r?\n[-+ \t]{0,40})[A-Za-z0-9+/=]{1,100}(?=[\r\n\\-]|$)){0,200})/dg;

/** Code says `ACCESS_TOKEN: "access_token"` far more often than it holds a secret, so in code the value must look like one. */
function isSecret(text: string, match: RegExpExecArray): boolean {
  const [whole, name = '', sign = '', value = ''] = match;
  if (NOT_A_VALUE.test(value)) return false;
  const isPassword = /^passw/i.test(name);
  const before = text.slice(Math.max(0, match.index - 100), match.index);
  const endsLine = /^["']?[ \t]*(?:$|[\r\n#])/.test(text.slice(match.index + whole.length).slice(0, 40));
  const isEnvLine = /^=["']?$/.test(sign) && ENV_NAME.test(before.slice(before.lastIndexOf('\n') + 1) + name);
  // A name has at most one number in it, and no punctuation.
  const isName = /^[a-z_.:-]*(?:\d{1,4}[a-z_.:-]*)?[,;)]*$/i.test(value);
  const looksRandom = !isName && /\d/.test(value) && value.length >= (isPassword ? 8 : 16);
  // Most things called a key are no secret.
  if (/^_key$/i.test(name)) return isEnvLine && endsLine && looksRandom;
  if (isEnvLine && endsLine) return !/^[A-Z_]+$|[,;]$|^[a-z_]*(?:token|secret|key)[a-z_]*$/.test(value);
  const isLiteral = /["']$/.test(sign)
    ? /["']/.test(text.charAt(match.index + whole.length))
    : endsLine && !/[,;)>]$/.test(value);
  const isQuotedPassword = isPassword && /["']$/.test(sign) && /\d/.test(value) && !/passw/i.test(value);
  return isLiteral && (isQuotedPassword || looksRandom);
}

function inAssignments(text: string): Range[] {
  const ranges: Range[] = [];
  for (const match of text.matchAll(ASSIGNMENT)) {
    const range = match.indices?.[3];
    if (range && isSecret(text, match)) ranges.push(range);
  }
  return ranges;
}

/**
 * secretlint's rules know the shapes of providers' keys. They are run without its core, which compares every
 * finding with every other, and lets a comment in the scanned text switch the scan off.
 */
async function byShape(content: string): Promise<Range[]> {
  const { rules } = await import('@secretlint/secretlint-rule-preset-recommend');
  const ranges: Range[] = [];
  const context = {
    createTranslator: () => () => undefined,
    // The rules for database addresses run on to the next space, past the quote that ends a string.
    report: ({ range: [start, end] }: { range: Range }) =>
      ranges.push([start, end - (/["'`][^@]{0,700}$/.exec(content.slice(start, end))?.[0].length ?? 0)]),
    ignore: () => undefined,
  };
  const source = { content, filePath: 'context.txt', ext: '.txt', contentType: 'text' };
  // The AWS rule reports the place of the name, not of the key, and the patterns above cover both of these.
  for (const rule of rules.filter(({ meta }) => !/-(aws|privatekey|filter-comments)$/.test(meta.id)))
    await rule.create(context as never, {}).file?.(source as never);
  return ranges;
}

/** In no order, and they may overlap. */
export async function findSecrets(text: string): Promise<Range[]> {
  const keys = Array.from(text.matchAll(PRIVATE_KEY), (match): Range => match.indices?.[1] ?? [0, 0]);
  return [...(await byShape(text)), ...inAssignments(text), ...keys];
}
