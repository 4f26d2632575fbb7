import { readReview } from './verdict';

// Results and reviews are laid out for programs. These give a person the same content.

const RESULT_HEAD = /^# \S+ Results\n\nGenerated: .*\n\n(## Output\n\n)?/;
const BEFORE_SECTION = /^(?=## (?:.+ \((?:executor|reviewer)(?: \d+)?\)|Generated Files)\n)/m;

/** What a review found, without its empty headings and its verdict line. One that is not clearly laid out stays whole. */
export function readableReview(text: string, withVerdict = false): string {
  const { kind, approved, remarks, major, minor, nitpicks } = readReview(text);
  if (kind !== 'structured') return text;
  const findings = Object.entries({ 'Major issues': major, 'Minor issues': minor, Nitpicks: nitpicks })
    .filter(([, body]) => body)
    .map(([title, body]) => `### ${title}\n\n${body}`);
  const verdict = withVerdict && (approved ? '**Approved.**' : '**Changes requested.**');
  return [verdict, remarks, ...findings].filter(Boolean).join('\n\n') || 'No findings.';
}

/** A stage's result without its heading, time and closing rules. Any other text stays as it is. */
export function readableResult(text: string): string {
  if (!RESULT_HEAD.test(text)) return text;
  const sections = text
    .replace(RESULT_HEAD, '')
    .split(BEFORE_SECTION)
    .map((section) => {
      const whole = section
        .trimEnd()
        .replace(/\n---$/, '')
        .trimEnd();
      const [title] = /^## .+ \(reviewer(?: \d+)?\)\n\n/.exec(whole) ?? [];
      return title ? title + readableReview(whole.slice(title.length), true) : whole;
    });
  return sections.join('\n\n');
}
