import { clip } from '../../text';
import { bodyOf, type Line, layoutOf, listsFaults, type Section, type Topic, type Verdict } from './layout';
import {
  afterthoughtIn,
  beginsWithNone,
  doubtfulEntryIn,
  faultIn,
  fold,
  objectionIn,
  onlyReassures,
  saysNone,
  statesApproval,
} from './wording';

export interface Review {
  kind: 'structured' | 'plain_language_changes_requested' | 'plain_language_approval' | 'unstructured_feedback';
  approved: boolean;
  verdict?: Verdict;
  statedVerdict?: Verdict;
  /** Empty where there are none. */
  major: string;
  minor: string;
  nitpicks: string;
  /** All that it says outside those sections. */
  remarks: string;
  unstructured?: string;
  /** What the executor must address. Empty after an approval. */
  feedback: string;
  warnings: string[];
}

const NO_SECTIONS = { major: '', minor: '', nitpicks: '', remarks: '' };
const WORST_FIRST: readonly Verdict[] = ['CHANGES_REQUESTED', 'NITS_ONLY', 'NO_FINDINGS'];

/** The titles under which a list tells what was done or checked. Under any other, it may be a list of faults. */
const DESCRIPTIVE =
  /\b(summary|overview|overall|conclusion|context|scope|chang(es|ed)|what|why|how|files?|review(ed)?|verif\w+|validation|evidence|check(s|ed|list)?|tests?|testing|ran|commands|strengths|positives?|good|well|highlights|analysis|assessment|notes?|observations|details|implementation|requirements|criteria|i)\b/;

/** Of those, the titles under which it tells what the work does. */
const ACCOUNT = /\b(summary|overview|chang(es|ed)|what|implementation|verif\w+|evidence|strengths|highlights)\b/;
/** Under these, a paragraph is a judgement as much as an entry of a list is. */
const ASPECT =
  /\b(security|correctness|performance|reliability|robustness|safety|concurrency|risks?|gaps?|weaknesses|error handling|edge cases)\b/;
const LOOKS_BACK = /^(?!.*\b(resolved|addressed|fixed)\b).*\b(previous|previously|earlier|prior)\b/;
/** Findings as JSON or YAML. */
const FAULT_AS_DATA =
  /\b(severity|priority)["']?: *["']?(critical|blocker|blocking|major|high|medium|minor)\b.*|"approved?": *false|"verdict": *"(changes|request|reject).*|"(findings|issues|problems|bugs|blockers)": *\[\s*["{](?![^\]]*"(severity|priority)").*/i;

/** As in "Major Issues (2)". */
const countsEntries = ({ title }: Section): boolean => /[([]\s*[1-9]\d*\s*[)\]]|^\W*[1-9]\d* /.test(title);

function isEmpty(section: Section): boolean {
  const body = bodyOf(section);
  if (section.topic === 'remarks' || section.topic === 'history') return !body && !section.title;
  return !countsEntries(section) && (saysNone(body) || (section.topic === 'issues' && !!body && onlyReassures(body)));
}

function asWritten(section: Section): string {
  return [section.title.trim(), bodyOf(section)].filter(Boolean).join('\n');
}

/** Reviewers also use a quote to set a warning off. */
function quotedFaultIn(quote: string): string | undefined {
  const sections = quote ? layoutOf(quote.replace(/^[ >]+/gm, '')).sections : [];
  const listed = sections.find((section) => listsFaults(section) && !isEmpty(section));
  return listed && asWritten(listed);
}

/** What speaks against the work outside the sections for faults. A nitpick or an old issue must say so outright. */
function strayFaultIn(section: Section): string | undefined {
  const only = (kind: Line['kind']): string => bodyOf({ lines: section.lines.filter((line) => line.kind === kind) });
  const prose = `${section.title}\n${only('prose')}`;
  const { topic, title, followsVerdict } = section;
  const objection = objectionIn(only('quote')) ?? objectionIn(prose);
  const heading = fold(title);
  // An old issue stands until it is said to be settled, by its own words or by its heading.
  if (topic === 'history' && LOOKS_BACK.test(heading)) return objection ?? doubtfulEntryIn(only('prose'));
  if (topic !== 'remarks') return objection ?? (beginsWithNone(only('prose')) ? faultIn(only('prose')) : undefined);
  const isAspect = ASPECT.test(heading) && !DESCRIPTIVE.test(heading);
  const mayListFaults = title ? !DESCRIPTIVE.test(heading) : followsVerdict;
  return (
    objection ??
    faultIn(prose, ACCOUNT.test(heading)) ??
    quotedFaultIn(only('quote')) ??
    FAULT_AS_DATA.exec(bodyOf(section))?.[0] ??
    (mayListFaults ? doubtfulEntryIn(only('prose'), isAspect) : undefined) ??
    (followsVerdict ? afterthoughtIn(prose) : undefined)
  );
}

/** Nitpicks are left out, unless they are all that was named or the rest points to them. */
function feedbackFrom(sections: readonly Section[]): string {
  const needed = sections.filter((section) => section.topic !== 'nitpicks' || strayFaultIn(section));
  const needsAll = !needed.some(listsFaults) || needed.some((section) => /\bnit(pick)?s?\b/i.test(bodyOf(section)));
  return (
    (needsAll ? sections : needed).map(asWritten).join('\n\n') || 'Changes were requested, but no issue was named.'
  );
}

function unstructured(text: string): Review {
  const whole = text.trim();
  return {
    ...NO_SECTIONS,
    kind: 'unstructured_feedback',
    approved: false,
    unstructured: whole,
    feedback: whole,
    warnings: [],
  };
}

function plainLanguage(text: string): Review {
  const whole = text.trim();
  if (objectionIn(whole)) {
    const kind = 'plain_language_changes_requested';
    return {
      ...NO_SECTIONS,
      kind,
      approved: false,
      verdict: 'CHANGES_REQUESTED',
      minor: whole,
      feedback: whole,
      warnings: [],
    };
  }
  if (/```|~~~|<!--/.test(whole) || !statesApproval(whole) || !onlyReassures(whole)) return unstructured(text);
  const kind = 'plain_language_approval';
  return { ...NO_SECTIONS, kind, approved: true, verdict: 'NO_FINDINGS', remarks: whole, feedback: '', warnings: [] };
}

/** Reads a reviewer's answer. It approves only if all of it does, and whatever is unclear does not. */
export function readReview(text: string): Review {
  const { sections: all, verdicts } = layoutOf(text);
  if (!verdicts.length && all.every(({ topic }) => topic === 'remarks')) return plainLanguage(text);
  const sections = all.filter((section) => !isEmpty(section));
  const about = (...topics: Topic[]): Section[] => sections.filter(({ topic }) => topics.includes(topic));
  const approvesInWords = about('remarks').some(({ lines }) =>
    lines.some((line) => line.kind === 'prose' && statesApproval(line.text) && onlyReassures(line.text)),
  );
  const stated = WORST_FIRST.find((verdict) => verdicts.includes(verdict));
  if (verdicts.includes('unclear') || !(stated || approvesInWords)) return unstructured(text);

  const entries = (...topics: Topic[]): string =>
    about(...topics)
      .map((section) => (saysNone(bodyOf(section)) ? asWritten(section) : bodyOf(section)))
      .join('\n\n');
  const [major, minor, nitpicks] = [entries('major'), entries('minor', 'issues'), entries('nitpicks')];
  const stray = about('remarks', 'history', 'nitpicks').map(strayFaultIn).find(Boolean);
  const approved = !major && !minor && !stray && stated !== 'CHANGES_REQUESTED';
  const against = major || minor ? 'lists issues' : `also "${clip(stray ?? '', 120)}"`;
  return {
    kind: 'structured',
    approved,
    verdict: !approved ? 'CHANGES_REQUESTED' : nitpicks ? 'NITS_ONLY' : 'NO_FINDINGS',
    statedVerdict: stated,
    major,
    minor,
    nitpicks,
    remarks: about('remarks', 'history').map(asWritten).join('\n\n'),
    feedback: approved ? '' : feedbackFrom(sections),
    warnings:
      approved || stated === 'CHANGES_REQUESTED'
        ? []
        : [`The review says ${stated ?? 'that it approves'} but ${against}, so it does not approve.`],
  };
}

export function normalisedReview({ verdict, major, minor, nitpicks, remarks, unstructured: raw }: Review): string {
  if (!verdict) return `# Unstructured Reviewer Feedback\n\n${raw}\n`;
  return `${remarks && `${remarks}\n\n`}## Major Issues\n${major || 'None'}\n\n## Minor Issues\n${minor || 'None'}\n\n## Nitpicks\n${nitpicks || 'None'}\n\n---\nVERDICT: ${verdict}\n`;
}
