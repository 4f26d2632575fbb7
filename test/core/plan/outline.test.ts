import assert from 'node:assert/strict';
import fc from 'fast-check';
import { plannedFiles } from '../../../src/core/plan-format/files';
import { isCompletePlan } from '../../../src/core/plan-format/prompt';
import { plannedSteps } from '../../../src/core/plan-format/steps';
import { planText } from '../../support/plan-text';
import { SAMPLES } from './samples';

const files = (text) => plannedFiles(text, '/project').map(({ path }) => path);

describe('the outline of a plan', () => {
  it('finds files however they are written', () => {
    const plan = `# Upload files

Some words on \`not/this.ts\`.

## Steps
1. Edit \`nor/this.ts\`.

## Files that would change
- \`src/a.ts:10-20\` (modify): call \`retry.limit\`
  - rename \`config.retries\`
- src/b.ts: add \`options.backoff\`
- **\`src/c.ts\`**, \`src/d.ts\` and \`Makefile\`
- Create \`app/(auth)/[id]/page.tsx\`
- [./docs/e.md](docs/e.md)
- \`/project/src/f.ts\`
- \`/etc/passwd\`, \`../outside.ts\`, \`retryCount\`, \`fetch.retry()\`
- No change to \`src/kept.ts\`

Note:
### Tests
| File | Change |
|---|---|
| \`test/**/*.test.ts\` | new |

## Risks
- \`src/risky.ts\`
PLAN READY`;
    assert.deepEqual(files(plan), [
      ...['src/a.ts', 'src/b.ts', 'src/c.ts', 'src/d.ts', 'Makefile', 'app/(auth)/[id]/page.tsx'],
      ...['docs/e.md', 'src/f.ts', 'test/**/*.test.ts'],
    ]);
    assert.deepEqual(files('**Steps:**\r\n1. x\r\n**Affected files**\r\n* a.ts\r\nRisks:\r\n* b.ts'), ['a.ts']);
  });

  it('finds steps however they are numbered', () => {
    const cases = [
      [
        '## Steps\n1. One\n   1. inner\n```sh\n# Files\n2. code\n```\n2) Two\n## Risks\n1. No',
        ['One\n1. inner\n```sh\n# Files\n2. code\n```', 'Two'],
      ],
      [
        '## Implementation steps\n### Step 1: One\n1. inner\n### 2. Update files\ntext\n## Files\n- a.ts',
        ['One\n1. inner', 'Update files\ntext'],
      ],
      ['**Steps**\n**1. One**\ntext\n**2. Two**\n**Risks**\n- No', ['**One**\ntext', '**Two**']],
      ['## Steps\n- One\n  - inner\n- Two\n\nPLAN READY', ['One\n- inner', 'Two']],
      ['Here it is.\n1. One\n   more\n2. Two\n\nThat is all.\n  no\nPLAN READY', ['One\nmore', 'Two']],
      ['## Steps\n1. One\n## Files\n- a.ts\n## Risks\n1. No', ['One']],
      ['Shall I go ahead?', []],
    ];
    for (const [plan, steps] of cases) assert.deepEqual(plannedSteps(plan), steps);
  });

  for (const [name, sample] of Object.entries(SAMPLES))
    it(`reads a plan of ${name}`, () => {
      const text = `${sample.text}\n\nPLAN READY\n`;
      const steps = plannedSteps(text);
      const starts = steps.map((step, index) => step.slice(0, sample.steps[index]?.length));
      assert.deepEqual({ steps: starts, files: files(text) }, { steps: sample.steps, files: sample.files });
      assert.doesNotMatch(steps.join('\n'), /Risks|Open questions|Why this|Frontend|Assumptions|PLAN READY/);
    });

  it("keeps a task's own lists in its step", () => {
    const [, last] = plannedSteps(SAMPLES['tasks with their own files and steps'].text);
    assert.equal(last, 'Apply them\n\n**Files:**\n- Modify: `src/cart.ts:40-62`\n\n**Step 1: Call `parseCode`**');
  });

  it('takes only a last line of PLAN READY, after a plan, as complete', () => {
    const replies = [
      'x\nPLAN READY',
      'x\r\n**PLAN READY**\r\n',
      'PLAN READY',
      'x\nPLAN READY\nOr not?',
      'x\nNOT PLAN READY',
    ];
    assert.deepEqual(replies.map(isCompletePlan), [true, true, false, false, false]);
  });

  it('gives only paths inside the project, each at its place, whatever the text', () => {
    fc.assert(
      fc.property(planText, (text) => {
        for (const { path, line, character } of plannedFiles(text)) {
          assert.ok(text.split(/\r?\n/)[line].startsWith(path, character));
          assert.doesNotMatch(path, /^\/|(^|\/)\.\.(\/|$)/);
        }
      }),
      { seed: 5, numRuns: 1000 },
    );
  });
});
