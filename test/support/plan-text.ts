import fc from 'fast-check';

const PIECES = [
  ...[
    '\n',
    '\n',
    '\n1. ',
    '\n2) ',
    '\n- ',
    '\n   ',
    '\r',
    '\r\n',
    '\u2028',
    '\0',
    '\t',
    '\n| ',
    '**',
    '`',
    '\n```',
    '\n~~~',
  ],
  ...['\n## Steps\n', '\n## Files\n', '\n## step-1\n', '\nstep-2\n---\n', '\n---\n', '\n===\n', '\nPLAN READY'],
  ...[
    '{{',
    '}}',
    '{',
    '{{env:HOME}}',
    '{{file:/etc/hosts}}',
    '{{step-9.output}}',
    '<!--',
    '\n<!-- crewplane:reviewer -->\n',
  ],
  ...['a.ts', '`src/b.ts`', '../', './', '/', ':12', ' ', '"', "'", ': ', '#', '\\'],
];

/** Text made of all that means something to a plan or to a workflow. */
export const planText = fc
  .array(fc.oneof({ weight: 8, arbitrary: fc.constantFrom(...PIECES) }, fc.string({ unit: 'binary', maxLength: 4 })), {
    maxLength: 60,
    size: 'max',
  })
  .map((pieces) => pieces.join(''));
