import { stripVTControlCharacters } from 'node:util';

const EVIDENCE = [
  /\bquota (reached|exceeded|exhausted|depleted)/,
  /\b(usage|rate) limit (reached|exceeded|hit|exhausted)/,
  /\b(hit|reached|exceeded|exhausted) your [\w -]{0,20}(limit|quota)/,
  /"rate limit (error|exceeded)"|\brate limited|\bexhausted (your )?capacity|\b(quota|limit) will reset (at|after)/,
  /\b(quota|rate limit).{0,80}(retry after|try again in|reset after) ?\d/,
  /(^|\b(error|status|code|http|failed)\b.{0,40})\b(too many requests|429|resource exhausted|no capacity available|retryable ?quota ?error)\b/,
];
/** These also occur in ordinary answers and errors, so a config cannot make them evidence by themselves. */
const VAGUE = [
  '429',
  'capacity',
  'limit',
  'quota',
  'ratelimit',
  'usagelimit',
  'toomanyrequests',
  'retryafter',
  'tryagainin',
  'resetafter',
  'resetat',
  'quotawillreset',
  'maxattemptsreached',
];
/** A limit as a provider states it. The clause ends there, unlike in "Rate limit exceeded errors are retried". */
const STATEMENT = new RegExp(
  `^\\W*(?:[\\w.'’/()-]+[:,]? ){0,7}?(?:${[
    '(?:limits?|quota|allowance|budget|credits?|cap)(?: (?:has|have|is|was))?(?: been)? (?:reached|exceeded|exhausted|hit|depleted|used up|spent)',
    "(?:hit|reached|exceeded|exhausted|over|used(?: up)?(?: all)?(?: of)?) (?:your|the|its) (?:[\\w.'’-]+ ){0,5}(?:limits?|quota|allowance|credits|capacity|cap|requests|messages|usage|tokens)",
    '(?:out of|(?:have|has) no|insufficient|not enough)[ _](?:[\\w-]+ ){0,2}(?:usage|credits?|quota|balance|messages|premium requests)(?: left| remaining)?',
    'usage (?:is )?paused|credit balance is too low|too many requests|resource[ _](?:has been )?exhausted|no capacity available',
    "(?:you(?:['’]re| are| have been|['’]ve been)(?: being)? |(?<![a-z] ))rate[ -]limited|rate_limit_(?:error|exceeded)",
  ].join('|')})(?= ?$| ?[^\\w\\s]| (?:for|on|until|today|this|please|try|resets?|to (?:continue|run|access))\\b)`,
  'i',
);
/** Programs have other limits too, such as of recursion, time or turns. */
const PROVIDERS_LIMIT =
  /(^\W*|\b(usage|rate|session|weekly|daily|monthly|hourly|hour|spend|spending|message|request|plan|credit|account) |\byour .{0,40})limit/i;
const ADVICE =
  /reset|renew|refresh|try again|retry|later|wait|until|upgrade|plan\b|billing|credit|purchase|buy|subscri|contact|admin|switch|visit|continue|limit|quota|usage|slow down|learn more|details|come back|tomorrow|https?:|request.?id|sorry/i;
const RESET = /\b(resets?|try again|retry)\b.{0,20}\d/i;
/** An agent's account of its work, which a provider's notice never has. */
const WORK_REPORT =
  /\b(added|adds|fixed|implemented|updated|changed|renamed|wrote|created|done|handle[ds]|handler|tests?|returns?|responds|throws?|shows?|displays?|means|endpoint|function|middleware|client|(is|are|we|it) now|I)\b|\w\.([jt]sx?|py|go|rs)\b/i;
/** The words up to the limit make it a condition or a subject of discussion. */
const ABOUT_A_CASE = /\b(when|whenever|if|unless|once|after|on|about|why)\b|^\W*the (error|message|text|string)\b/i;
const COMMIT_SUBJECT =
  /^(fix|feat|chore|docs|test|refactor|perf|build|ci|style)(\(.*\))?!?: |^(add|fix|handle|detect|report|treat) /i;
/** "Error: …", "API Error 429" or an error in JSON, but not "Error handling". */
const RAW_ERROR = /^\W*(type\W+)?(api )?error( code)?\b(?! [a-z])/i;
const APOLOGY = /\bI(['’]m| am) (sorry|afraid)\b|\bI apologi[sz]e\b/gi;
/** A line from the project's own tests, compiler or source. */
const PROJECT_OUTPUT =
  /\b(expect(ed|s)?|assert\w*)\b|^\W*(FAIL(ED)?|PASS(ED)?|not ok|ok)\b(?!:| to)|^\s*[✓✔✗✘×●]|\btest_\w|\w\.(test|spec)\.|\w\.([cm]?[jt]sx?|py|go|rs|rb|java|cs|php)[:(]\d|^\s*\d+ \||^[+-]\s|\b(throw new|console\.log)\b/;
const ABOUT_THE_PROJECT = /\b(expected|should (return|respond|be)|returns|responds|limiter|disk quota)\b|[!=]==/i;
const TEST_REPORT =
  /\b\d+ (tests? )?(failed|failing|passed|passing)\b|^[ \t-]{0,8}(FAIL\b|not ok \d)|\bAssertionError\b/m;
const UNIT_SECONDS: [RegExp, number][] = [
  [/^(ms|milli)/, 0.001],
  [/^s/, 1],
  [/^m/, 60],
  [/^h/, 3600],
  [/^d/, 86_400],
];
const MOST_NOTICE_CHARS = 600;
const DAY = 86_400_000;

const squeeze = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '');
const linesOf = (text: string): string[] => text.split('\n').map((line) => line.slice(0, 2000));

export function mentionsPhrase(output: string, phrases: readonly string[]): boolean {
  const specific = phrases.map(squeeze).filter((phrase) => phrase && !VAGUE.includes(phrase));
  return (
    specific.length > 0 &&
    linesOf(output)
      .map(squeeze)
      .some((line) => specific.some((phrase) => line.includes(phrase)))
  );
}

function statesLimit(text: string): boolean {
  const statement = STATEMENT.exec(text)?.[0];
  if (!statement || (/\blimit/i.test(statement) && !PROVIDERS_LIMIT.test(text) && !RESET.test(text))) return false;
  return !ABOUT_A_CASE.test(statement) && !WORK_REPORT.test(text);
}

/** For the output of a call that failed. An agent that ran the project's tests may print anything before its last word. */
export function mentionsQuota(output: string): boolean {
  const lines = linesOf(stripVTControlCharacters(output).trim());
  return (TEST_REPORT.test(output) ? lines.slice(-1) : lines).some((line) => {
    if (PROJECT_OUTPUT.test(line) || ABOUT_THE_PROJECT.test(line)) return false;
    const plain = line.trim().toLowerCase().replaceAll('_', ' ');
    return EVIDENCE.some((pattern) => pattern.test(plain)) || statesLimit(line.trim());
  });
}

function isWholeNotice(text: string): boolean {
  if (text.length > MOST_NOTICE_CHARS || WORK_REPORT.test(text) || COMMIT_SUBJECT.test(text)) return false;
  if (RAW_ERROR.test(text)) return mentionsQuota(text);
  const sentences = text.split(/[.!:]\s+|\n/).map((sentence) => sentence.trim());
  const belongs = (sentence: string): boolean =>
    statesLimit(sentence) || ADVICE.test(sentence) || sentence.split(' ').length < 3;
  return sentences.some(statesLimit) && sentences.every(belongs);
}

/** For a call that exited well: the answer is a limit notice or is cut off by one, as opposed to talking about limits. */
export function isQuotaNotice(answer: string): boolean {
  const end = stripVTControlCharacters(answer.slice(-4 * MOST_NOTICE_CHARS))
    .replace(/(https?:)\S+/g, '$1//')
    .replace(APOLOGY, 'Sorry')
    .trim();
  const lines = end.split('\n');
  return lines.some((line, index) => {
    // After other text, a notice names a time or speaks to the user, and is not quoted or announced by a colon.
    const isAnnounced = lines.slice(0, index).join('').trimEnd().endsWith(':');
    const isProviders = RESET.test(line) || (!isAnnounced && (/\byour?\b/i.test(line) || /^API Error\b/.test(line)));
    return (
      (!index || (/^\p{L}/u.test(line) && isProviders && !end.endsWith('```'))) &&
      isWholeNotice(lines.slice(index).join('\n'))
    );
  });
}

function afterDurations(text: string, now: number): number[] {
  // A date or a time of day after the same words is not a duration.
  const phrase =
    /(?:retry|try again|resets?|wait)[ -](?:after|in):? ?(?!\d+(?:[-:]\d| ?[ap]m\b))((?:\d{1,9}(?:\.\d+)?(?!\d) ?[a-z]*[ ,]{0,2}(?:and )?){1,5})/g;
  return Array.from(text.toLowerCase().matchAll(phrase), ([, amounts = '']) => {
    let seconds = 0;
    for (const [, amount, unit = ''] of amounts.matchAll(/(\d+(?:\.\d+)?) ?([a-z]*)/g))
      seconds += Number(amount) * (UNIT_SECONDS.find(([pattern]) => pattern.test(unit))?.[1] ?? (seconds ? 0 : 1));
    return now + seconds * 1000;
  });
}

function millisecondsIntoDay(now: number, timeZone: string | undefined): number | undefined {
  try {
    const [hours = 0, minutes = 0, seconds = 0] = new Date(now)
      .toLocaleTimeString('en-GB', { timeZone, hourCycle: 'h23' })
      .split(':')
      .map(Number);
    return ((hours * 60 + minutes) * 60 + seconds) * 1000;
  } catch {
    return undefined;
  }
}

function atTime(text: string, now: number): number | undefined {
  const rest = /(?:resets?|try again|retry|available)(?: again)?(?: at| on| after)?:? (.{1,60})/i.exec(text)?.[1] ?? '';
  const date =
    /^(\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[+-][\d:]+)?|[a-z]{3,9} \d{1,2}(st|nd|rd|th)?,? \d{4},? (at )?\d{1,2}:\d\d ?([ap]m)?)/i.exec(
      rest,
    )?.[0];
  if (date)
    return Date.parse(date.replace(/(\d)(st|nd|rd|th)|at /g, '$1').replace(/(\d)([ap]m)/i, '$1 $2')) || undefined;
  const [, hour, minute, half, zone] = /^(\d{1,2})(?::(\d\d))? ?([ap]m)?(?: \(([\w/+-]+)\))?/i.exec(rest) ?? [];
  if (!minute && !half) return undefined;
  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  const elapsed = millisecondsIntoDay(now, zone);
  return elapsed === undefined
    ? undefined
    : now + (((hours * 60 + Number(minute ?? 0)) * 60_000 - elapsed + DAY) % DAY);
}

function atUnixTime(text: string): number | undefined {
  const digits = /(?:resets?[_-]?(?:at|time)?["' :=]{1,4}|\|)(\d{13}|\d{10})\b/i.exec(text)?.[1];
  return digits ? Number(digits.padEnd(13, '0')) : undefined;
}

/** The latest moment that the output names for the limit to lift. */
export function resetTime(output: string, now: number): number | undefined {
  const lines = linesOf(output);
  const times = lines
    .filter((line, index) => /quota|limit|capacity|retry|try again|reset|429/i.test(line + (lines[index - 1] ?? '')))
    .flatMap((line) => [...afterDurations(line, now), atTime(line, now), atUnixTime(line)])
    .filter((time) => time !== undefined);
  return times.length ? times.reduce((a, b) => Math.max(a, b)) : undefined;
}
