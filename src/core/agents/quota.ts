const EVIDENCE = [
  /\bquota (reached|exceeded|exhausted|depleted)/,
  /\b(usage|rate) limit (reached|exceeded|hit|exhausted)/,
  /\b(hit|reached|exceeded|exhausted) your [\w -]{0,20}(limit|quota)/,
  /\brate limited|\bexhausted (your )?capacity|\b(quota|limit) will reset (at|after)/,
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
const NOTICE =
  /^\W*((api )?error\W+)?((http )?429\W+(too many|rate|quota)|too many requests\W*$|(you('ve|’ve| have) )?(hit|reached|exceeded|exhausted) your |([\w.]+ ){0,2}(usage limit|rate limit|quota) (reached|exceeded|exhausted|hit)\b ?($|[^\w ]))/i;
const UNIT_SECONDS: [RegExp, number][] = [
  [/^(ms|milli)/, 0.001],
  [/^s/, 1],
  [/^m/, 60],
  [/^h/, 3600],
  [/^d/, 86_400],
];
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

/** For the output of a call that failed. */
export function mentionsQuota(output: string): boolean {
  return linesOf(output).some((line) => {
    const plain = line.trim().toLowerCase().replaceAll('_', ' ');
    return EVIDENCE.some((pattern) => pattern.test(plain));
  });
}

/** For a call that exited well: the whole answer is a limit notice, as opposed to an answer that talks about limits. */
export function isQuotaNotice(answer: string): boolean {
  return answer.length < 400 && NOTICE.test(answer) && mentionsQuota(answer);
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
