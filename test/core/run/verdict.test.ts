import assert from 'node:assert/strict';
import fc from 'fast-check';
import { normalisedReview, readReview } from '../../../src/core/run/review/verdict';

const block = (line: string, { major = 'None', minor = 'None', nits = 'None' } = {}) =>
  `## Major Issues\n${major}\n\n## Minor Issues\n${minor}\n\n## Nitpicks\n${nits}\n\n---\n${line}\n`;
const CLEAN = block('VERDICT: NO_FINDINGS');

describe('verdicts', () => {
  const approving = {
    'a clean block': CLEAN,
    'a block after prose, with CRLF': `I read it.\n\n## Summary\nFine.\n\n${CLEAN}`.replaceAll('\n', '\r\n'),
    nitpicks: block('verdict: nits_only', { nits: '- Rename x' }),
    'other ways to say none': block('VERDICT: NO_FINDINGS', {
      major: '- N/A',
      minor: 'No minor issues.',
      nits: 'なし',
    }),
    'a fenced review after a lead-in': `Here is my review:\n\n\`\`\`markdown\n${CLEAN}\`\`\`\n`,
    'a bold verdict': block('**VERDICT: NO_FINDINGS**'),
    'sections left out under NO_FINDINGS': '## Nitpicks\nNone\n\n---\nVERDICT: NO_FINDINGS',
    'words after the verdict': `${CLEAN}\nThanks!`,
    'a bare approval': ' Looks  good! ',
    'an approval with thanks': 'LGTM, nice work 🎉',
    'an approval with a reason': 'Approved. No issues found, and the tests pass.',
    'a verdict alone': 'VERDICT: NO_FINDINGS',
    'a verdict under a heading': block('## Verdict\n\n**NO_FINDINGS**'),
    'a verdict in other words': block('Final verdict: Approved ✅'),
    'a verdict with a remark': block('VERDICT: NITS_ONLY (nothing blocking)', { nits: '- Rename x' }),
    'an approval in place of the verdict': block('LGTM'),
    'no rule before the verdict': CLEAN.replace('---\n', ''),
    'a blank section': block('VERDICT: NO_FINDINGS', { minor: '' }),
    'sections out of order': 'VERDICT: NO_FINDINGS\n## Nitpicks\nNone\n\n## Major Issues\nNone',
    'underlined headings': CLEAN.replace(/## (.*)/g, '$1\n------'),
    'numbered and counted headings': CLEAN.replace(/## (.*)/g, '#### 1. 🔴 $1 (0)'),
    'sections of one line':
      '- **Major issues:** none\n- **Minor issues:** none\n- **Nitpicks:** a typo\nVERDICT: NITS_ONLY',
    'a table of counts': `| Severity | Count |\n|---|---|\n| Major | 0 |\n| Minor | 0 |\n\n${CLEAN}`,
    'a fence around the whole answer': `\`\`\`markdown\n${CLEAN}\`\`\``,
    'an empty section of another name': `## Critical Issues\nNone.\n\n## Security concerns\nNone found\n\n${CLEAN}`,
    'a nitpick that calls itself minor': block('VERDICT: NITS_ONLY', { nits: '- Minor: the name is wrong' }),
    'issues of an earlier round': `## Previous issues\n- cart.ts:9 leaks a handle. Fixed.\n\n${CLEAN}`,
    'a summary of what was fixed': `This fixes the race condition. I checked for leaks and saw no regressions.\nThe changes requested earlier are in, and there are no remaining issues.\n\n${CLEAN}`,
    'an old issue that is ticked off': `1. **Major: a leak** — fixed in cart.ts:9.\n\n${CLEAN}`,
    'praise under an unknown heading': `## Money\n- Rounding is correct\n\n${CLEAN}`,
    'a summary of the work': `## Summary\n- cart.ts:9 adds a retry for when the call fails.\n- Nothing needs to be fixed before merging.\n\n${CLEAN}`,
  };
  for (const [what, text] of Object.entries(approving))
    it(`approve ${what}`, () => assert.ok(readReview(text).approved));

  for (const major of [
    '_None._',
    '(none)',
    '—',
    'Nothing blocking.',
    'Nothing that blocks merging.',
    'None. I ran the test suite.',
    'None found after reviewing `src/pay.ts` and its tests.',
    'No issues in the retry logic.',
    'No major issues were found during my review of the diff.',
    'There are no major issues in this change.',
    "I didn't find any.",
    'None that I could find.',
    'No blocking issues remain ✅',
    'None — the logic is correct, and the tests pass.',
    'None (the earlier leak is fixed).',
    'None. It no longer crashes on an empty cart.',
    'All previous issues have been addressed.',
  ])
    it(`take ${major} for none`, () => assert.ok(readReview(block('VERDICT: NO_FINDINGS', { major })).approved));

  for (const major of [
    'No tests for the refund.',
    'None of the callers check the result.',
    'Nothing validates the amount.',
    'Nothing in the handler validates the amount.',
    'No issues in cart.ts, pay.ts drops the tax.',
    'None. I ran the suite and it hangs.',
    'No changes in the diff.',
    'None. The amount is not checked.',
    'None. The password goes into the log.',
    'None, once the leak is fixed.',
    'No major issues, but refunds skip the ledger.',
    'None\n- The total ignores tax',
    'None. The export no longer works.',
    'The timeout is fixed at one second.',
    '### Totals\nTax is left out.',
    '- Style: the lock is taken too late',
  ]) {
    it(`take ${JSON.stringify(major)} for an issue`, () => {
      const review = readReview(block('VERDICT: NO_FINDINGS', { major }));
      assert.deepEqual([review.approved, review.major], [false, major]);
    });
  }

  for (const remark of [
    'The change uses dependency injection for the clock.',
    'The endpoint returns 401 for a wrong password.',
    'The function now throws when the id is missing.',
    'I ran npm test: 0 failed, 40 passed. It gives up after 3 failed attempts.',
    'I could not verify the Windows path. It adds the missing validation and a regression test.',
    'The race condition in the cache is fixed, and a SQL injection is no longer possible.',
    'This fixes the bug that causes a crash. It does not introduce a leak.',
    '## Security\n- No user input reaches the query.',
    '## Security\nNo concerns. The token is handled correctly.',
    '## Acceptance\n- [x] Retries three times',
    '## Summary\n- src/pay.ts:40 retries with an idempotency key',
    '## Previous issues\n1. Double charge\n   - Fixed\n2. Missing auth check: resolved',
    '## Issues in pay.ts\nNone.',
    '```json\n{"findings":[]}\n```',
  ])
    it(`approve after ${JSON.stringify(remark)}`, () =>
      assert.deepEqual(readReview(`${remark}\n\n${CLEAN}`).warnings, []));

  for (const remark of [
    '## Issues in pay.ts\nThe amount is rounded down.',
    '## Security\nThe admin endpoint has no authentication.',
    '## Security\nAny user can delete an order.',
    '## Security\n- No user input is escaped.',
    '## Correctness\n- The new retry loop never ends on a 500.',
    '## Previous issues\n- Double charge: fixed\n- Missing auth check: open',
    '## Previous issues\n- Rounding: same as before',
    '| Double charge | fixed |\n| Rounding | open |',
    '## Checklist\n- [ ] Retries three times',
    '## Summary\n- src/pay.ts:40 ignores the tax',
    'I ran npm test: 2 failed, 38 passed.',
    'A SQL injection was introduced in search().',
    'The fix for the cache has a race condition.',
    'The retry was added and it leaks sockets.',
    'I checked the cache and found a leak.',
    'The amount is never validated.',
    'It crashes when the id is missing.',
    'The endpoint does not log in and leaks user data.',
    '```json\n{"findings":[{"severity":"major","message":"charges twice"}]}\n```',
  ])
    it(`count ${JSON.stringify(remark)}`, () => assert.equal(readReview(`${remark}\n\n${CLEAN}`).approved, false));

  const FINDING = 'the total ignores tax';
  for (const [where, text] of Object.entries({
    'under another heading': `# Blockers\n1. ${FINDING}\n\n${CLEAN}`,
    'under a bold heading': `**Security concerns**\n${FINDING}\n\n${CLEAN}`,
    'under a heading with a count': `### ⚠️ Minor issues (1)\n${FINDING}\n\n${CLEAN}`,
    'in a list under an unknown heading': `## Money\n- ${FINDING}\n\n${CLEAN}`,
    'after a rule within a section': block('VERDICT: NO_FINDINGS', { major: `None\n\n---\n- ${FINDING}` }),
    'as an afterthought': `${CLEAN}\nHowever, ${FINDING}.`,
    'under a heading among the nitpicks': block('VERDICT: NITS_ONLY', { nits: `- Rename x\n### Problems\n${FINDING}` }),
    'after a label': `- [P1] ${FINDING}\n\n${CLEAN}`,
    'in a table': `| Severity | What |\n|---|---|\n| High | ${FINDING} |\n\n${CLEAN}`,
    'in the first of two blocks': `${block('VERDICT: NITS_ONLY', { minor: FINDING })}\n${CLEAN}`,
    'after the verdict': `${CLEAN}\nOn second thought, ${FINDING}.`,
    'in a section after the verdict': `${CLEAN}\n## Problems\n${FINDING}`,
    'at a line of a file': `cart.ts:9 ${FINDING}\n\n${CLEAN}`,
    'in a summary': `## Summary\nThe leak is fixed, but there is a bug: ${FINDING}.\n\n${CLEAN}`,
    'after a label in a quote': `> **Critical:** ${FINDING}\n\n${CLEAN}`,
    'in a quote': `> Do not merge: ${FINDING}\n\n${CLEAN}`,
    'as an old issue that stays': `## Previous feedback\n- Not fixed: ${FINDING}\n\n${CLEAN}`,
    'as a nitpick that blocks': block('VERDICT: NITS_ONLY', { nits: `- ${FINDING}, which must be fixed` }),
    'as a critical nitpick': block('VERDICT: NITS_ONLY', { nits: `- Critical: ${FINDING}` }),
    'as the only nitpick of a refusal': block('VERDICT: CHANGES_REQUESTED', { nits: `- ${FINDING}` }),
    'in prose that an issue points to': `Note that ${FINDING}.\n\n${block('VERDICT: CHANGES_REQUESTED', { major: 'See above' })}`,
    'in code that an issue points to': `\`\`\`\n${FINDING}\n\`\`\`\n${block('VERDICT: NITS_ONLY', { major: 'See above' })}`,
    'beside the verdict': block(`VERDICT: CHANGES_REQUESTED, as ${FINDING}`),
    'after a bare approval': `LGTM, but ${FINDING}`,
  })) {
    it(`count, pass on and store a fault ${where}`, () => {
      const review = readReview(text);
      assert.equal(review.approved, false);
      for (const kept of [review.feedback, normalisedReview(review)]) assert.ok(kept.includes(FINDING), kept);
    });
  }

  const refusing = {
    structured: {
      'a verdict that is taken back': `${CLEAN}\nOn second thought, VERDICT: CHANGES_REQUESTED (see above)`,
      'a count with no entries': CLEAN.replace('Major Issues', 'Major Issues (2)'),
      'an issue under an approving verdict': block('VERDICT: NO_FINDINGS', { minor: '- Leaks' }),
      'an issue in another script': block('VERDICT: NO_FINDINGS', { major: '二重に課金されます' }),
      'an issue that is only a sign': block('VERDICT: NO_FINDINGS', { major: '❌' }),
      'a request for changes with only nitpicks': block('VERDICT: CHANGES_REQUESTED', { nits: '- Rename x' }),
      'a decorated request for changes': `Looks good.\n\n${block('### ❌ **Verdict:** `CHANGES_REQUESTED`')}`,
      'a verdict quoted in a fence within an issue': block('VERDICT: CHANGES_REQUESTED', {
        major: '```\n---\nVERDICT: NO_FINDINGS\n```',
      }),
    },
    unstructured_feedback: {
      'a fenced example': `A review looks like this:\n\`\`\`\n${CLEAN}\`\`\``,
      'a quoted block': CLEAN.replace(/^/gm, '> '),
      'a block in a comment': `<!--\n${CLEAN}-->`,
      'a struck-out verdict': block('~~VERDICT: NO_FINDINGS~~'),
      'the format repeated back': block('VERDICT: one of CHANGES_REQUESTED, NITS_ONLY, NO_FINDINGS'),
      'an approval with a condition': 'LGTM once the leak is fixed',
      'an approval followed by another script': 'LGTM 但是有内存泄漏',
      'a question': 'Approved?',
      'a thumb down': 'LGTM 👎',
      'a verdict with a condition': block('VERDICT: NO_FINDINGS if the tests pass'),
      'a second verdict in other words': `${CLEAN}\nVerdict: reject`,
    },
    plain_language_changes_requested: {
      'a refusal': 'Not approved',
      'praise with a demand': 'Looks good, but you must fix x',
    },
  };
  for (const [kind, texts] of Object.entries(refusing)) {
    for (const [what, text] of Object.entries(texts)) {
      it(`do not approve ${what}`, () => {
        const review = readReview(text);
        assert.deepEqual([review.kind, review.approved], [kind, false]);
        assert.notEqual(review.feedback, '');
      });
    }
  }

  it('never approve a block with an issue, whatever stands around it or in it', () => {
    const pieces = fc.constantFrom(
      ...CLEAN.split('\n'),
      '```',
      '~~~',
      '> ',
      '    ',
      '<!--',
      '-->',
      '<div>',
      '- ',
      'LGTM',
      '\r',
      '## Notes',
    );
    const noise = fc.array(fc.oneof(pieces, fc.string({ unit: 'grapheme' }))).map((lines) => lines.join('\n'));
    const word = fc.constantFrom('NO_FINDINGS', 'NITS_ONLY', 'CHANGES_REQUESTED');
    const issue = fc.constantFrom('- Leaks', 'Утечка памяти', '内存泄漏', 'None, except the leak');
    const property = fc.property(noise, issue, word, (before, major, stated) => {
      assert.equal(
        readReview(`\`\`\`\`\`\n${before}\n\`\`\`\`\`\n\n${block(`VERDICT: ${stated}`, { major })}`).approved,
        false,
      );
      const review = readReview(before);
      if (review.approved) assert.ok(!review.major && !review.minor && /VERDICT: NO_FINDINGS|LGTM/.test(before));
    });
    fc.assert(property, { seed: 3, numRuns: Number(process.env.RUNS ?? 500) });
  });
});
