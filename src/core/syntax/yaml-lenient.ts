import { CST, Lexer } from 'yaml';

/** The lexer's own signals, which stand for no text. */
const MARKERS = new Set<string | null>(['doc-mode', 'flow-error-end', 'scalar']);
const OPENING = new Set<string | null>(['flow-map-start', 'flow-seq-start']);
const CLOSING = new Set<string | null>(['flow-map-end', 'flow-seq-end']);
const QUOTED = new Set<string | null>(['single-quoted-scalar', 'double-quoted-scalar']);
const COLON = /[ \t]*:/y;

function endsKey(text: string, offset: number): boolean {
  COLON.lastIndex = offset;
  return COLON.test(text);
}

/**
 * The lexemes of `source` as Crewplane's parser sees them, where lines within brackets or quotes may stand at any
 * indentation. `yaml` allows that only at the top of a document, so a new lexer takes over at each such value.
 */
export function* lenientLexemes(source: string): Generator<string> {
  // Editors leave tabs on blank lines, which would end a text that goes on below.
  const text = source.replace(/^\t+$/gm, (tabs) => ' '.repeat(tabs.length));
  let lexemes = new Lexer().lex(text);
  let [offset, lexerStart, depth] = [0, 0, 0];
  let previous: CST.TokenType | null = null;
  let isInBlockHeader = false;
  for (let next = lexemes.next(); !next.done; next = lexemes.next()) {
    const lexeme = next.value;
    // After that marker comes unquoted text, whatever it looks like.
    const type: CST.TokenType | null = previous === 'scalar' ? null : CST.tokenType(lexeme);
    const opensValue = OPENING.has(type) || (QUOTED.has(type) && !endsKey(text, offset + lexeme.length));
    if (opensValue && !depth && !isInBlockHeader && offset > lexerStart) {
      lexerStart = offset;
      lexemes = new Lexer().lex(text.slice(offset));
      // It begins by announcing a document.
      lexemes.next();
      continue;
    }
    if (OPENING.has(type)) depth++;
    else if (CLOSING.has(type) && depth) depth--;
    if (!MARKERS.has(type)) offset += lexeme.length;
    isInBlockHeader = type === 'block-scalar-header' || (isInBlockHeader && type !== 'scalar');
    previous = type;
    yield lexeme;
  }
}
