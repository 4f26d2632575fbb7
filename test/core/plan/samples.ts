/** Plans in the shapes that agents give them. Each step is named by its first words. */
export const SAMPLES: Record<string, { text: string; steps: string[]; files: string[] }> = {
  'tasks with their own files and steps': {
    text: `# Discount Codes Implementation Plan

**Goal:** Let a shopper enter a code.

---

### Task 1: Parse codes

**Files:**
- Create: \`src/codes.ts\`
- Test: \`test/codes.test.ts\`

**Step 1: Write the failing test**

\`\`\`ts
// 1. not a step
\`\`\`

**Step 2: Make it pass**

### Task 2: Apply them

**Files:**
- Modify: \`src/cart.ts:40-62\`

**Step 1: Call \`parseCode\`**

**Risks**
1. Codes may stack.`,
    steps: ['Parse codes', 'Apply them'],
    files: ['src/codes.ts', 'test/codes.test.ts', 'src/cart.ts'],
  },
  'phases with lists': {
    text: `## Summary
1. Shipping is charged to members.
2. It should not be.

## Phase 1 – Data model
1. Add \`member\` to src/shop/user.ts
2. Migrate with db/004_members.sql

## Phase 2 – Checkout (2 days)
- Update src/cart.js, as Node.js allows it
- Run \`npm test\`

## Open questions
1. Do trials count?`,
    steps: ['Data model', 'Checkout'],
    files: ['src/shop/user.ts', 'db/004_members.sql', 'src/cart.js'],
  },
  'numbered parts': {
    text: `## 1. Overview
Retries.
## 2. Implementation Steps
1. Wrap the call.
2. Back off.
## 3. Files to Modify
1. [cart.ts](src/shop/cart.ts) – the loop
2. [\`page.tsx\`](app/(shop)/page.tsx#L4)
3. [retry.ts](/project/src/retry.ts:12) and [the docs](docs/my%20notes.md)
## 4. Risks & Open Questions
1. Duplicates.`,
    steps: ['Wrap the call', 'Back off'],
    files: ['src/shop/cart.ts', 'app/(shop)/page.tsx', 'src/retry.ts', 'docs/my notes.md'],
  },
  'bold headings after marked ones': {
    text: `## Steps
1. Add the flag.
2. Read it.

**Why this order**
1. The flag is harmless alone.

## Files
- Update src/cart.js to read \`flags.free\`
- Add a test in test/cart.test.js
- Rename \`a.js\` to \`b.js\`

**Worth knowing**
- \`src/legacy.js\` does the same.`,
    steps: ['Add the flag', 'Read it'],
    files: ['src/cart.js', 'test/cart.test.js', 'a.js', 'b.js'],
  },
  'only bold headings': {
    text: `**Summary**
1. It is slow.

**Plan**
1. **Cache totals** in \`src/totals.ts\`.
2. **Drop the cache** when a line changes.

**Files changed**
* src/totals.ts

**Assumptions**
1. One process.
* see src/server.ts`,
    steps: ['**Cache totals**', '**Drop the cache**'],
    files: ['src/totals.ts'],
  },
  'groups within the parts': {
    text: `## Steps
In two halves.

**Backend**
1. Add the route.
2. Check the token.

**Frontend**
3. Add the form.

## Files
**Server**
- \`api/login.py\`

**Browser**
- \`web/Login.vue\`

**Files that will not change**
- \`api/db.py\``,
    steps: ['Add the route', 'Check the token', 'Add the form'],
    files: ['api/login.py', 'web/Login.vue'],
  },
  'a heading for each file': {
    text: `## Steps
- [ ] Split the parser
- [ ] Test it
## Files
### 1. \`src/parse.rs\`
- moves \`lexer.next\` out
### 2. src/lex.rs (new)
Holds the lexer.
## Verification steps
1. cargo test`,
    steps: ['Split the parser', 'Test it'],
    files: ['src/parse.rs', 'src/lex.rs'],
  },
  'a table with the action first': {
    text: `## 📋 Plan
### Step 1 — Extract
Move it.
### Step 2 — Document the risks
Write them down.
## 📁 Affected Files
| Action | Path |
|---|---|
| Modify | cmd/serve.go |
| Create | \`internal/limit/limit.go\` |
## ⚠️ Risks
### 1. Bursts
### 2. Clocks`,
    steps: ['Extract', 'Document the risks'],
    files: ['cmd/serve.go', 'internal/limit/limit.go'],
  },
  'steps as plain lines': {
    text: `Here is what I would do.

Step 1: Read src/old.py for the format.
Step 2: Update \`src/new.py\` and setup.py, e.g. with \`json.loads\`.

Risks:
1. Old files.`,
    steps: ['Read src/old.py', 'Update `src/new.py`'],
    files: ['src/new.py', 'setup.py'],
  },
  'bold steps with a line of files': {
    text: `## Context
1. Uploads fail.

## Implementation

**Step 1: Retry**
**Files:** \`src/upload.ts\`, \`src/wait.ts\`
1. Loop.
2. Wait.

**Step 2: Report**
File: src/log.ts

## Next steps
1. Ship it.`,
    steps: ['**Retry**', '**Report**'],
    files: ['src/upload.ts', 'src/wait.ts', 'src/log.ts'],
  },
  'phases within the steps': {
    text: `# Plan: summary page
## Steps to reproduce
1. Open the page.
## Steps
### Phase I: Query
1. Select.
### Phase II: View
1. Render.
### Risks
1. Slow.
## Files
\`\`\`
app/models/summary.rb
app/views/summary.html.erb   (new)
\`\`\``,
    steps: ['Query', 'View'],
    files: ['app/models/summary.rb', 'app/views/summary.html.erb'],
  },
  'headings without numbers': {
    text: `## Current behaviour
1. Nothing is logged.
## Proposed changes
### Add a logger
In [log.ts](src/log.ts).
### Use it
Everywhere in src/routes/.
## Testing
1. Look at the log.`,
    steps: ['Add a logger', 'Use it'],
    files: ['src/log.ts', 'src/routes/'],
  },
  'a note among the steps, and risks on one line': {
    text: `## Steps
1. Copy the column.

**Note**
It locks the table.

2. Drop the old one.

**Risks:** the lock, and:
1. Disk space.
2. Time.
3. Replicas.`,
    steps: ['Copy the column', 'Drop the old one'],
    files: [],
  },
  'numbered headings that sound like parts': {
    text: `## 1. Add the option
See README.md.
## 2. Update config files
- \`tsconfig.json\`
## 3. Testing
## 4. Open questions
1. Default on?`,
    steps: ['Add the option', 'Update config files', 'Testing'],
    files: ['tsconfig.json'],
  },
  'bold numbers with lists of their own': {
    text: `**Steps**

**1. Model**
1. Add the field.
2. Migrate.

**2. View**
Files:
- \`app/view.py\`

**3. Docs**

**Open questions**

**1. Nullable?**`,
    steps: ['**Model**', '**View**', '**Docs**'],
    files: ['app/view.py'],
  },
  'a summary before a bare list': {
    text: `**Summary:** two small edits.

1. In [cart.ts](src/shop/cart.ts), return early.
   - also in \`total()\`
2. Update src/cart.js

**Open questions**
1. Why two carts?`,
    steps: ['In [cart.ts]', 'Update src/cart.js'],
    files: ['src/shop/cart.ts', 'src/cart.js'],
  },
  'remarks under the steps': {
    text: `## Implementation Plan
1. Add the index.
2. Use it.

**Summary:** no Risks to speak of.

### How it performs
1. Reads are quicker.`,
    steps: ['Add the index', 'Use it'],
    files: [],
  },
  'numbered headings and no part for them': {
    text: `# Rate limits
## 1. Count requests
Edit \`limit.go\`.
## 2. Refuse the rest
## 3. Risks
## Summary of changes
1. A counter.`,
    steps: ['Count requests', 'Refuse the rest'],
    files: ['limit.go'],
  },
};
