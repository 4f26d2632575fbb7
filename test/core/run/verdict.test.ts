import assert from 'node:assert/strict';
import fc from 'fast-check';
import { feedbackOf, normalisedReview, readReview } from '../../../src/core/run/review/verdict';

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
    'a bold verdict': block('**VERDICT: NO_FINDINGS**'),
    'sections left out under NO_FINDINGS': '## Nitpicks\nNone\n\n---\nVERDICT: NO_FINDINGS',
    'words after the verdict': `${CLEAN}\nThanks!`,
    'a bare approval': ' Looks  good! ',
  };
  for (const [what, text] of Object.entries(approving))
    it(`approve ${what}`, () => assert.ok(readReview(text).approved));

  const refusing = {
    structured: {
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
      'a fenced block': `\`\`\`\n${CLEAN}\`\`\``,
      'a quoted block': CLEAN.replace(/^/gm, '> '),
      'a block in a comment': `<!--\n${CLEAN}-->`,
      'a struck-out verdict': block('~~VERDICT: NO_FINDINGS~~'),
      'a verdict that is taken back': `${CLEAN}\nOn second thought, VERDICT: CHANGES_REQUESTED (see above)`,
      'a verdict alone': 'VERDICT: NO_FINDINGS',
      'no rule before the verdict': CLEAN.replace('---\n', ''),
      'a blank section': block('VERDICT: NO_FINDINGS', { minor: '' }),
      'sections out of order': '## Nitpicks\nNone\n\n## Major Issues\nNone\n\n---\nVERDICT: NO_FINDINGS',
      'issues cut off by another heading':
        '## Major Issues\n- Leaks\n\n## Notes\nx\n\n## Nitpicks\nNone\n\n---\nVERDICT: NO_FINDINGS',
      'the format repeated back': block('VERDICT: one of CHANGES_REQUESTED, NITS_ONLY, NO_FINDINGS'),
      'an approval with a condition': 'LGTM once the leak is fixed',
      'an approval followed by another script': 'LGTM 但是有内存泄漏',
      'a question': 'Approved?',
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
        assert.notEqual(feedbackOf(review), '');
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
      // What is stored reads the same again.
      assert.equal(readReview(normalisedReview(review)).approved, review.approved);
      if (review.approved) assert.ok(!review.major && !review.minor && /VERDICT: NO_FINDINGS|LGTM/.test(before));
    });
    fc.assert(property, { seed: 3, numRuns: Number(process.env.RUNS ?? 500) });
  });
});
