import { basename } from 'node:path';
import { UserError } from '../errors';
import { clip, nearest } from '../text';
import { findIn, type Location, locate, type Span } from './source';

export interface TextEdit {
  location: Location;
  text: string;
}

export interface Fix {
  title: string;
  edits: TextEdit[];
}

export function replacement(title: string, span: Span, text: string): Fix {
  return { title, edits: [{ location: locate(span), text }] };
}

/** One value serves as a squiggle in the editor and as a line in the terminal. */
export interface Problem {
  code: string;
  severity: 'error' | 'warning' | 'hint';
  message: string;
  location: Location;
  related?: { location: Location; message: string }[];
  fix?: Fix;
}

/** A workflow or config that cannot be used. */
export class InvalidFile extends UserError {
  constructor(readonly problems: Problem[]) {
    const first = problems.find(({ severity }) => severity === 'error');
    super(first ? `${basename(first.location.file)}, line ${first.location.start.line + 1}: ${first.message}` : '');
  }
}

type Extras = Pick<Problem, 'related' | 'fix'>;

export const MOST_PROBLEMS = 500;
/** A suggestion compares a name with all known ones, which must not happen for each of thousands. */
const MOST_SUGGESTIONS = 100;
const LONGEST_MESSAGE = 600;

export class Problems {
  readonly list: Problem[] = [];
  private readonly seen = new Set<string>();
  private guesses = 0;
  errorCount = 0;

  error(code: string, span: Span, message: string, extras?: Extras): void {
    this.errorCount++;
    this.add('error', code, span, message, extras);
  }

  warn(code: string, span: Span, message: string, extras?: Extras): void {
    this.add('warning', code, span, message, extras);
  }

  hint(code: string, span: Span, message: string): void {
    this.add('hint', code, span, message);
  }

  /** Takes over what was found in a file that is not parsed again. */
  adopt(other: Problems): void {
    this.errorCount += other.errorCount;
    for (const problem of other.list) if (this.list.length < MOST_PROBLEMS) this.list.push(problem);
  }

  /** The known name that `name` is most likely a misspelling of. */
  guess(name: string, known: Iterable<string>): string | undefined {
    return this.guesses++ < MOST_SUGGESTIONS ? nearest(name, known) : undefined;
  }

  /** An error about a name, which offers the nearest known one. */
  unknownName(code: string, span: Span, message: string, name: string, known: Iterable<string>, otherwise = ''): void {
    this.misspelt(code, span, message, name, this.guess(name, known), otherwise);
  }

  misspelt(code: string, span: Span, message: string, name: string, meant: string | undefined, otherwise = ''): void {
    const written = name ? findIn(span, name) : undefined;
    const fix = meant && written ? replacement(`Change to '${meant}'`, written, meant) : undefined;
    this.error(code, written ?? span, `${message} ${meant ? `Did you mean '${meant}'?` : otherwise}`.trimEnd(), {
      fix,
    });
  }

  private add(severity: Problem['severity'], code: string, span: Span, message: string, extras?: Extras): void {
    if (this.list.length >= (severity === 'error' ? MOST_PROBLEMS : MOST_PROBLEMS / 2)) return;
    // A file imported under several aliases would otherwise repeat each of its problems.
    const identity = `${span.source.file}:${span.start}:${message}`;
    if (this.seen.has(identity)) return;
    this.seen.add(identity);
    this.list.push({ code, severity, message: clip(message, LONGEST_MESSAGE), location: locate(span), ...extras });
  }
}
