/** What a reviewer's sentences mean, as far as their words tell. */

const NONE_ELSEWHERE =
  /^(keine?|aucune?|ningun[oa]|nenhuma?|nessun[oa]|geen|brak|нет|немає|无|無|没有|なし|特になし|ありません|없음)( (gefunden|probleme|problème|problema|gevonden|замечаний))?$/;
const NEGATION = /\b(no|none|not|nothing|never|neither|nor|without|cannot|\w+n t)\b/;
const NONE_WORD = /\b(no|none|nothing|not|nil|zero|0|n a|na|\w+n t)\b/;
/** A clause of these words alone can say only that there is nothing. "No tests" and "None of the calls" say more. */
const NONE_VOCABULARY = new RegExp(
  `^(?:(?:${[
    'no|none|nothing|not|nil|zero|0|n a|na|(?:did|do|could|have|are)n t|applicable',
    'i|we|there|is|are|was|were|have|has|been|did|do|could|can|that|to|of|or|and|any|else|so far|here|at all',
    'find|found|see|seen|identif(?:y|ied)|noted?|noticed|detected|observed|spotted|discovered|report(?:ed)?|flag|raised?|add|mention(?:ing)?',
    'remain(?:s|ing)?|left|outstanding|open|new|further|other|more|additional|worth|introduced|apparent|stands? out',
    'major|minor|critical|blocking|significant|serious|substantive|notable|obvious|real|actionable|functional|correctness|security',
    '(?:issue|problem|finding|concern|bug|nit|nitpick|blocker|comment|fault|defect|regression|objection|remark|suggestion)s?',
    '(?:changes?|fixes|action) (?:are |is )?(?:needed|required|requested|necessary)|to (?:fix|change)',
    '(?:in|for|with|on|at|by|from|during|after) (?:(?:this|the|these|my) )?(?:\\w+ )?(?:changes?|candidate|diff|patch|code|round|review|time|files?|implementation|revision|version|pr|point|category)',
    'this (?:round|time)|from me|for|in \\w+ [a-z]{1,3}',
  ].join('|')})(?: |$))+$`,
);
const APPROVAL =
  /^(?:(?:overall|this|it|everything|all|the (?:code|changes?|work)|is|i) )*(?:approved?|lgtm|(?:looks? )?good to (?:go|merge)|looks? (?:good|great|solid|fine|correct)|all (?:good|clear)|merge ready|ready (?:to|for) (?:merge|ship)|no blockers|no blocking issues|ship it)(?: (?:to me|overall|now|as is))*$/;
const RESOLVED = /\b(fixed|resolved|addressed|corrected|dealt with|gone|no longer)\b/;
const EARLIER = /\b(previous|previously|earlier|prior|last round|all|both|original)\b/;
const REASSURANCE =
  /\b(good|great|fine|ok|okay|clean|clear|correct|correctly|properly|sound|solid|safe|safely|well|nice|nicely|works?|pass|passes|passed|passing|green|covered|covers|handled|handles|matches|meets|satisfies|follows|consistent|complete|straightforward|(is|are) (minimal|small)|in order|now (validates|checks|guards|rejects|closes)|(docs|documentation|tests?) only|as (expected|intended|requested|specified|asked|described)|does what|only (touches|changes|adds)|(verified|checked|confirmed|reviewed)(?! that)|thanks|thank you|nits?|nitpicks?|optional)\b/;
const CONDITION =
  /^(once|after|when|only)\b|\b(if|unless|until|provided|assuming|pending|as long as|subject to|should|must|needs?|has to|have to|please|once the|only (for|with|on|when|because)|partly|partially)\b/;
const OBJECTION =
  /\b(changes (are )?(requested|required|needed)|request(ing)? changes|(needs|requires) (more |further |some )?(changes|work|fix(es|ing)?|rework)|(must|needs? to|has to) (fix|be (fixed|addressed|resolved|changed|corrected))|before (merging|merge|shipping|(this|it) (can|is|ships|merges))|remaining (issue|blocker)s?|(issue|blocker)s? remains?|(is|are|one|two) (a )?blockers?|blocks (the )?(merge|release|approval)|severity (high|critical|major|medium)|i (reject|retract|withdraw)|^((status|decision|result) )?rejected$)\b/;
const REFUSAL =
  /\b(not|cannot|\w+n t|never|unable to) (yet |fully |be |been |safe to |recommend )*(approv(e|ed|ing)|merg(e|ed|ing)|ship|ready|lgtm|good to go|fixed|resolved|addressed)\b|\b(unresolved|unaddressed) (issue|bug|finding)|\b(is|are|remains?|still) (unresolved|unaddressed|unfixed)\b|\b(does|do|will)( not|n t) (compile|build)\b|\bstill (fails?|failing|broken|crash(es)?|leaks?|missing|wrong|present|open|there)\b/;
const FAULT =
  /\b(bugs?|crash(es)?|leaks?|deadlocks?|race conditions?|regressions?|vulnerab\w+|injection|xss|data loss|loses|corrupts?|broken|breaks|incorrect(ly)?|wrong|insecure|unsafe|off by one|double charges?|\w+[sd] (\w+ ){0,2}twice|(is|are) (missing|failing)|(tests?|build|suite) fails?|will (fail|throw)|(critical|major|serious|security) (issue|problem|flaw|hole)s?|in plain ?text)\b/;
/** These put a fault in the past, or make it what the work guards against. */
const DISARMING =
  /\b(fix(es|ed|ing)?(?! (is|breaks|leaks|crashes|introduces|causes))|resolv\w+|address\w+|prevent\w*|avoid\w*|guards?|against|remov\w+|eliminat\w+|closes|stops|catches|rejects|covers?|covered|handles|handled|check(ed|ing)|looked|tested|verified|free|safe|correctly|was|were|used to|previous(ly)?|earlier|original|reported|regression tests?|line breaks|tests? (for|of|that)|gone|instead of|rather than)\b/;
/** "The crash" is the one that the task is about. */
const KNOWN_FAULT =
  /\bthe (bug|crash|leak|deadlock|race condition|regression|vulnerability|double charge)\b(?!.{0,60}\bremains)/g;
const DEMAND = /\b(please|should|need to) fix\b/;
const SEVERITY_TAG = /[([]\W{0,2}(critical|major|blocker|blocking)\W{0,2}[)\]]/i;
const WORK_DONE = /\b(now|adds?|added|uses|updates?|updated|renames?|moves?|implements?|new)\b/;
const AFTERTHOUGHT =
  /^\W{0,4}(actually|however|but|although|one more thing|edit|update|p\.? ?s|oh|i (just )?(missed|noticed))\b(.*)/i;
export const LIST_ITEM = /^\s*([-*+]|\d+[.)])\s/;
const RETRACTION = /^(wait|hold on|correction|on second thoughts?|scratch that|i take (that|it) back)\b/;
const LOCATION = /^[\W\d]{0,8}[\w./-]+\.\w{1,5}:\d+/;
const DISAPPROVING_SIGN = /[❌✗✘⛔🚫👎🛑🔴❗]/u;
const CLAUSE_END =
  /[.!;。](?:[*_)]{0,3})(?:\s|$)|\n| [-–—] |—|, so (?!that|far)|\b(?:but|however|although|though|except|apart from|other than)\b/i;

/** Letters of every script count, so that an issue written in one is not taken for nothing. */
export function fold(text: string): string {
  return text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, ' ')
    .trim();
}

/** Without list marks. A line that begins in lower case goes on with the sentence before it. */
function clausesOf(text: string): string[] {
  return text
    .replace(/^[ \t]*\d+[.)] /gm, '- ')
    .replace(/(?<=[\p{L},])\n(?=[a-z]+ )/gu, ' ')
    .split(CLAUSE_END)
    .map((clause) => clause.trim())
    .filter((clause) => fold(clause) || DISAPPROVING_SIGN.test(clause));
}

export function isNone(clause: string): boolean {
  const words = fold(clause);
  return words.length < 120 && (NONE_ELSEWHERE.test(words) || (NONE_WORD.test(words) && NONE_VOCABULARY.test(words)));
}

/** Whether `pattern` matches with no negation shortly before it, as in "no remaining issues". */
function affirms(words: string, pattern: RegExp): boolean {
  const at = words.search(pattern);
  return at !== -1 && !NEGATION.test(words.slice(Math.max(0, at - 80), at));
}

function objects(clause: string): boolean {
  const words = fold(clause);
  const isSettled = affirms(words, RESOLVED) && !CONDITION.test(words);
  const recalls = /\b(the|all|those) changes requested\b/.test(words);
  return (
    affirms(words, REFUSAL) ||
    (affirms(words, OBJECTION) && !isSettled && !recalls) ||
    RETRACTION.test(words) ||
    (SEVERITY_TAG.test(clause) && !isSettled)
  );
}

function namesFault(clause: string): boolean {
  const words = fold(clause);
  if (objects(clause) || affirms(words, DEMAND)) return true;
  if (isNone(clause) || DISARMING.test(words) || /^if\b|\b(none|no longer)\b/.test(words)) return false;
  if (affirms(words.replace(KNOWN_FAULT, ''), FAULT) || DISAPPROVING_SIGN.test(clause)) return true;
  return LOCATION.test(clause) && !WORK_DONE.test(words) && !affirms(words, REASSURANCE);
}

function reassures(clause: string): boolean {
  const words = fold(clause);
  if (DISAPPROVING_SIGN.test(clause) || clause.includes('?')) return false;
  if (isNone(clause) || isApproval(clause)) return true;
  if (CONDITION.test(words) || namesFault(clause)) return false;
  if (/\bno longer\b/.test(words)) return !/\bno longer (works?|pass|compil|build|handl|valid|check|run)/.test(words);
  // "It brings no regressions" reassures, and "the input is not checked" does not.
  if (NEGATION.test(words)) return /\b(no|any) (\w+ )?(regression|bug|issue|problem|concern|leak)s?\b/.test(words);
  return RESOLVED.test(words) || (REASSURANCE.test(words) && !FAULT.test(words.replace(KNOWN_FAULT, '')));
}

function isApproval(clause: string): boolean {
  return clause.length < 80 && !/[?~>"“]/.test(clause) && APPROVAL.test(fold(clause));
}

/** "None, all is well" and "LGTM (thanks)" are two statements each. */
function withLeadApart(text: string): string[] {
  return clausesOf(text).flatMap((clause) => {
    const [, lead = '', rest = ''] = /^([^,:(]{1,120})[,:(](.*)$/s.exec(clause) ?? [];
    return isNone(lead) || isApproval(lead) ? [lead, ...clausesOf(rest)] : [clause];
  });
}

/** For a section that is meant for faults: it says that there are none, and all else in it reassures. */
export function saysNone(text: string): boolean {
  const clauses = withLeadApart(text);
  const [lead] = clauses;
  if (lead === undefined) return !/[^\s\p{P}\p{M}✅✓✔👍]/u.test(text);
  const isSettled = EARLIER.test(fold(lead)) && RESOLVED.test(fold(lead));
  return (isNone(lead) || isApproval(lead) || isSettled) && clauses.every(reassures);
}

export function onlyReassures(text: string): boolean {
  return withLeadApart(text).every(reassures);
}

export function statesApproval(text: string): boolean {
  return withLeadApart(text).some(isApproval);
}

/** The first clause that refuses the work in so many words. */
export function objectionIn(text: string): string | undefined {
  return clausesOf(text).find(objects);
}

/** The first clause of free text that objects, or tells of a fault that is still there. */
export function faultIn(text: string): string | undefined {
  return clausesOf(text).find(namesFault);
}

/** For a list that may be one of faults: the first entry that neither reassures nor tells of work done. */
export function doubtfulEntryIn(text: string): string | undefined {
  const isHarmless = (entry: string): boolean =>
    withLeadApart(entry).some(reassures) || affirms(fold(entry), WORK_DONE);
  return text.split('\n').find((line) => LIST_ITEM.test(line) && !isHarmless(line));
}

/** For what follows a verdict: the first sentence that qualifies it. */
export function afterthoughtIn(text: string): string | undefined {
  return text.split(/\n|(?<=\w\w[.!]) /).find((sentence) => {
    const rest = AFTERTHOUGHT.exec(sentence)?.at(-1);
    return rest !== undefined && !onlyReassures(rest);
  });
}

export function beginsWithNone(text: string): boolean {
  return isNone(withLeadApart(text)[0] ?? '');
}
