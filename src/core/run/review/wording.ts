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
    'remain(?:s|ing)?|left|outstanding|open|new|further|other|more|additional|worth|introduced|apparent|(?:stands?|jumps?) out',
    'major|minor|critical|blocking|significant|serious|substantive|notable|obvious|real|actionable|functional|correctness|security',
    '(?:issue|problem|finding|concern|bug|nit|nitpick|blocker|comment|fault|defect|regression|objection|remark|suggestion)s?',
    '(?:changes?|fixes|action) (?:are |is )?(?:needed|required|requested|necessary)|to (?:fix|change)',
    '(?:in|for|with|on|at|by|from|during|after) (?:(?:this|the|these|my) )?(?:\\w+ )?(?:changes?|candidate|diff|patch|code|round|review|time|files?|implementation|revision|version|pr|point|category)',
    '(?:would |should )?(?:blocks?|prevents?|holds? up|needs?|requires?|warrants?) (?:the |a |this )?(?:merg(?:e|ing)|release|approval|shipping|fixing|attention)',
    'this (?:round|time)|from me|for|in \\w+ [a-z]{1,3}',
  ].join('|')})(?: |$))+$`,
);
/** "None found after reading pay.ts": where or how they looked, with no statement of its own. */
const SEARCHED =
  /^((?:none|no .{0,30}s|(?:no|none|nothing|i) .{0,30}(?:found|find|identified|seen?|any|report|flag|noted?)(?: any)?)) (?:in|across|within|during|from|based on|(?:after|on|upon|while|when)(?= \w+ing| (?:\w+ ){0,2}(?:review|inspection))) (?!.*\b(?:is|are|was|were|has|have|which|yet|only|so|not?|never)\b)/;
const OWN_CHECK =
  /^((i|we) (also |have )?)?(ran|re ?ran|read|tested|traced|inspected|examined|compared|looked|went)\b(?!.*\b(found|noticed|saw|that|which|it|they|fail\w*|errors?|into)\b)/;
/** What is good to have none of. */
const HAZARD =
  /\b(no|any) (\w+ ){0,2}((regression|bug|issue|problem|concern|leak|risk|impact|overhead|secret|credential|injection|side effect|breaking change)s?|vulnerabilit\w+|new dependenc\w+|(user|untrusted) (input|data)|sensitive)\b/;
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
/** A safeguard that is said to be absent. */
const LACK =
  /\b(not|never|\w+n t) (\w+ly |being )?(check|validat|verif|saniti[sz]|escap|authenticat|authori[sz]|handl|clos|releas|await|terminat|encrypt)(e|es|ed|s|y|ies|ied)?\b|\b(no|lacks?|lacking|(?<!the )missing) (\w+ )?(auth|authentication|authori[sz]ation|validation|sanitization|access control|error handling|(auth|null|bounds|permission) checks?)\b(?! (\w+ )?(issue|problem|concern|change|error|needed|required))/;
const FAULT = new RegExp(
  `${/\b(bugs?|crash(es)?|leaks?|deadlocks?|race conditions?|regressions?(?! tests?)|vulnerab\w+|(?<!(dependency|constructor|fault) )injection|xss|data loss|loses|corrupts?|broken|(?<!line )breaks|incorrect(ly)?|wrong|insecure|unsafe|off by one|infinite loop|swallows|(tests?|build|suite) exit(s|ed) (with )?(code )?[1-9]|double charges?|\w+[sd] (\w+ ){0,2}twice|(is|are) (missing|failing)|(tests?|build|suite) fails?|will (fail|throw)|(critical|major|serious|security) (issue|problem|flaw|hole)s?|in plain ?text)\b/.source}|${LACK.source}`,
  'g',
);
/** Before a fault, these put it in the past, or make it what the work guards against. */
const DISARMING =
  /\b((?<!\b(the|this|your) )fix|fix(es|ed|ing)|resolv\w+|address(es|ed|ing)|prevent\w*|avoid\w*|guards?|against|remov\w+|eliminat\w+|closes|stops|catches|rejects|covers?|covered|handles|handled|check(ed|ing)|looked|tested|verified|free|safe|correctly|was|were|had|used to|previous(ly)?|earlier|original|old|reported|tests? (for|of|that)|instead of|rather than)\b/;
/** These present a fault, so that nothing before them disarms it. */
const PRESENTING =
  /^.*(?<!\b(that|which)) (has|contains|introduce[sd]|causes|creates|leaves|found|noticed|there (is|are)|still|and (it|this|now)) /;
const SETTLED_AFTER =
  /^ (\w+ ){0,8}?(fixed|resolved|addressed|corrected|gone|prevented|avoided|removed|eliminated|handled|covered|rejected|impossible|no longer|none|previously|before (this|the) (change|fix|patch))\b|^ (fix|free|safe)\b/;
/** "For a wrong password" and "when the id is missing" tell of the input, not of the work. */
const BAD_INPUT =
  /\b((when|whenever|if|unless|where) (\w+ ){1,3}(is|are)|(for|on|given)( an?)?) (missing|wrong|incorrect|broken)\b/g;
const FAILED_COUNT = /\b[1-9]\d* (\w+ )?(failed|failing|failures?)(?= ?($|[^\w\s]|(and|with|in|out|of|tests?)\b))/i;
/** The last word on an entry of a list or a table. */
const LEFT_OPEN = /([:|(–→]| -)[\s*_]*(open|pending|outstanding|unresolved|unfixed|partial(ly \w+)?)[\s*_).|]*$/i;
const TICKED = /^\W*\[x\]|[✅✓✔]/iu;
/** "The crash" is the one that the task is about. */
const KNOWN_FAULT =
  /\bthe (bug|crash|leak|deadlock|race condition|regression|vulnerability|double charge)\b(?!.{0,60}\bremains)/g;
const DEMAND = /\b(please|should|need to) fix\b/;
const SEVERITY_TAG = /[([]\W{0,2}(critical|major|blocker|blocking)\W{0,2}[)\]]/i;
const WORK_DONE = /\b(now|adds?|added|uses|updates?|updated|renames?|moves?|implements?|implemented|applied|done)\b/;
const AFTERTHOUGHT =
  /^\W{0,4}(actually|however|but|although|one more thing|edit|update|p\.? ?s|oh|i (just )?(missed|noticed))\b(.*)/i;
export const LIST_ITEM = /^\s*([-*+]|\d+[.)])\s/;
const RETRACTION = /^(wait|hold on|correction|on second thoughts?|scratch that|i take (that|it) back)\b/;
const OMISSION = /\b(ignores|skips|drops|omits|swallows|forgets|fails to|should|must)\b/;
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
  const [lead = '', searched] = (!/[,:(]/.test(clause) && SEARCHED.exec(words)) || [];
  const claim = searched && words.slice(lead.length).search(FAULT) === -1 ? searched : words;
  return claim.length < 120 && (NONE_ELSEWHERE.test(claim) || (NONE_WORD.test(claim) && NONE_VOCABULARY.test(claim)));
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
    LEFT_OPEN.test(clause) ||
    (SEVERITY_TAG.test(clause) && !isSettled)
  );
}

/** Each fault is judged by the words that govern it, so that "fix" or "not" elsewhere in the clause excuses nothing. */
function hasLiveFault(clause: string): boolean {
  const words = fold(clause).replace(KNOWN_FAULT, 'it').replace(BAD_INPUT, 'for it');
  const counted = FAILED_COUNT.exec(clause);
  if (counted && !/\b(before|previously|earlier|were|pre ?existing|unrelated|without|after|now pass)\b/.test(words))
    return true;
  return [...words.matchAll(FAULT)].some(({ 0: fault, index }) => {
    const before = words.slice(Math.max(0, index - 200), index);
    const after = words.slice(index + fault.length, index + fault.length + 120);
    // "I could not verify it" is about the reviewer.
    if (LACK.test(fault) && /(^|\b(i|we) (\w+ )?|\bcould )$/.test(before) && !/^(no|lack\w*|missing) /.test(fault))
      return false;
    const isDenied = NEGATION.test(before.slice(-80).replace(/^.*\b(and|so|because|which) /, ''));
    return !isDenied && !DISARMING.test(before.replace(PRESENTING, '')) && !affirms(after, SETTLED_AFTER);
  });
}

/** In an account of the work, a line of a file is named for what it does. Elsewhere it is named for what is amiss. */
function namesFault(clause: string, isAccount = false): boolean {
  const words = fold(clause);
  if (objects(clause) || affirms(words, DEMAND)) return true;
  if (isNone(clause) || /^if\b/.test(words)) return false;
  if (hasLiveFault(clause)) return true;
  if (DISARMING.test(words) || RESOLVED.test(words) || /\bnone\b/.test(words)) return false;
  if (DISAPPROVING_SIGN.test(clause) || /^[-*+] \[ \]/.test(clause)) return true;
  const isAmiss = !isAccount || OMISSION.test(words) || NEGATION.test(words);
  return LOCATION.test(clause) && isAmiss && !WORK_DONE.test(words) && !affirms(words, REASSURANCE);
}

function reassures(clause: string): boolean {
  const words = fold(clause);
  if (DISAPPROVING_SIGN.test(clause) || clause.includes('?')) return false;
  if (isNone(clause) || isApproval(clause)) return true;
  if (CONDITION.test(words) || namesFault(clause)) return false;
  if (/\bno longer\b/.test(words)) return !/\bno longer (works?|pass|compil|build|handl|valid|check|run)/.test(words);
  // "It brings no regressions" reassures, and "the input is not checked" does not.
  if (NEGATION.test(words)) return HAZARD.test(words) && !/\b(check|valid|sanit|escap|encrypt)/.test(words);
  const isGood = REASSURANCE.test(words) || OWN_CHECK.test(words);
  return RESOLVED.test(words) || (isGood && words.replace(KNOWN_FAULT, '').search(FAULT) === -1);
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
export function faultIn(text: string, isAccount = false): string | undefined {
  return clausesOf(text).find((clause) => namesFault(clause, isAccount));
}

/**
 * For text that may be a list of faults: the first entry that neither reassures nor tells of work done. An entry takes
 * in the lines that are indented under it. With `paragraphs`, those are entries too.
 */
export function doubtfulEntryIn(text: string, paragraphs = false): string | undefined {
  const isHarmless = (entry: string): boolean =>
    TICKED.test(entry) ||
    withLeadApart(entry).some(reassures) ||
    (affirms(fold(entry), WORK_DONE) && !NEGATION.test(fold(entry)));
  return text
    .split(/\n(?=[-*+] |\d+[.)] )|\n\n(?=\S)/)
    .map((entry) => entry.trim())
    .find((entry) => (paragraphs ? fold(entry) && !entry.endsWith(':') : LIST_ITEM.test(entry)) && !isHarmless(entry));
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
