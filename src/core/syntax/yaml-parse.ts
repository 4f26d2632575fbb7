import { Composer, type CST, Lexer, type ParsedNode, Parser, type YAMLError } from 'yaml';
import { LIMITS } from '../limits';
import { formatCount } from '../text';
import { lenientLexemes } from './yaml-lenient';

export const MOST_NESTING = 200;
export const TOO_MANY_STAGES = `A workflow may have at most ${formatCount(LIMITS.stages)} stages, imports included.`;
const MOST_ERRORS = 3;

export interface SyntaxFault {
  code: 'yaml' | 'limit';
  start: number;
  end: number;
  message: string;
}

const QUOTE_IT = 'If this is text, put it in quotes.';
const ADVICE: Partial<Record<YAMLError['code'], string>> = {
  BLOCK_AS_IMPLICIT_KEY: "Check the indentation, and put text that holds ': ' in quotes.",
  BAD_SCALAR_START: QUOTE_IT,
  TAG_RESOLVE_FAILED: QUOTE_IT,
  UNEXPECTED_TOKEN: `Check the indentation. ${QUOTE_IT}`,
  BAD_DQ_ESCAPE: 'Put text with backslashes in single quotes.',
  MULTILINE_IMPLICIT_KEY: 'Each key needs a colon and a space after it.',
  BAD_INDENT: 'Line up the keys of one mapping, and close each bracket.',
  MISSING_CHAR: 'Check this line for a missing quote, comma or colon.',
  TAB_AS_INDENT: 'Indent with spaces.',
};
/** YAML 1.1, which Crewplane reads, allows this. */
const TOLERATED = /^Comments must be separated/;

function describe({ code, pos: [start, end], message }: YAMLError): SyntaxFault {
  // The library quotes the offending text after a colon, and that may be a secret.
  const cause = message
    .replace(/(?<=\w): .*/s, '')
    .replace(/^(Invalid escape sequence|The \S+ tag|Could not).*/s, 'Invalid escape or tag');
  return { code: 'yaml', start, end, message: `Invalid YAML: ${cause}. ${ADVICE[code] ?? ''}`.trimEnd() };
}

/** Why parsing should go no further. The stack holds the document, its mapping, and then a list such as `nodes`. */
function refusal({ stack, offset }: Parser): SyntaxFault | undefined {
  if (stack.length > MOST_NESTING)
    return { code: 'limit', start: offset, end: offset, message: 'This YAML nests too deeply.' };
  const list = stack[2];
  const isList = list?.type === 'block-seq' || (list?.type === 'flow-collection' && list.start.source === '[');
  // The last item may be only a comment or a comma. Composition makes the exact count.
  return isList && list.items.length > LIMITS.stages + 1
    ? { code: 'limit', start: list.offset, end: list.offset, message: TOO_MANY_STAGES }
    : undefined;
}

export interface ParsedYaml {
  /** Undefined where a limit stopped the parser. */
  root: ParsedNode | null | undefined;
  faults: SyntaxFault[];
}

/** The strict reading has the better errors: in the lenient one, a missing bracket or quote swallows the lines below. */
export function parseYaml(text: string): ParsedYaml {
  const strict = parseLexemes(new Lexer().lex(text), text);
  const lenient = strict.faults[0]?.code === 'yaml' ? parseLexemes(lenientLexemes(text), text) : strict;
  return lenient.faults.length ? strict : lenient;
}

/** Megabytes of YAML take seconds to parse, so the parser is fed token by token and stopped at a limit. */
function parseLexemes(lexemes: Iterable<string>, text: string): ParsedYaml {
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  let strays = 0;
  for (const lexeme of lexemes) {
    for (const token of parser.next(lexeme)) {
      tokens.push(token);
      if (token.type === 'error') strays++;
    }
    const fault = refusal(parser);
    if (fault) return { root: undefined, faults: [fault] };
    // Past a broken line, every further token may be an error of its own.
    if (strays > 1000) break;
  }
  tokens.push(...parser.end());
  // The library's own check for duplicate keys is quadratic.
  const [first, second] = new Composer({ uniqueKeys: false }).compose(tokens, true, text.length);
  const root = first?.contents ?? null;
  const unknownTags = (first?.warnings ?? []).filter(({ code }) => code === 'TAG_RESOLVE_FAILED');
  const errors = [...(first?.errors ?? []).filter(({ message }) => !TOLERATED.test(message)), ...unknownTags];
  // Text pasted from a web page has these. They look right, so the parser's own words would be no help.
  const pasted = errors.length ? text.search(/\u00A0(?<=(^[ -]*|:).)/m) : -1;
  if (pasted !== -1) {
    const message = 'Invalid YAML: this is a no-break space. Replace it, and others like it, with ordinary spaces.';
    return { root, faults: [{ code: 'yaml', start: pasted, end: pasted + 1, message }] };
  }
  const faults: SyntaxFault[] = [];
  for (const error of errors.sort((a, b) => a.pos[0] - b.pos[0])) {
    // One slip upsets the parser on its own line and on the next two.
    const previous = faults.at(-1);
    const isEcho = previous && text.slice(previous.start, error.pos[0]).split('\n', 4).length < 4;
    if (!isEcho) faults.push(describe(error));
    if (faults.length === MOST_ERRORS || error.code === 'UNEXPECTED_TOKEN') break;
  }
  if (second && !faults.length) {
    const [start] = second.range;
    faults.push({
      code: 'yaml',
      start,
      end: start,
      message: "A second YAML document starts here. Remove the '---' or '...'.",
    });
  }
  return { root, faults };
}
