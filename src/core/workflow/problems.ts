import { basename } from 'node:path';
import { UserError } from '../errors';
import { nearest } from '../text';
import { type Location, locate, type Span, textOf } from './source';

export interface TextEdit {
  location: Location;
  text: string;
}

export interface Fix {
  title: string;
  edits: TextEdit[];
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
    super(first && `${basename(first.location.file)}, line ${first.location.start.line + 1}: ${first.message}`);
  }
}

type Extras = Pick<Problem, 'related' | 'fix'>;

const MOST_PROBLEMS = 500;

export class Problems {
  readonly list: Problem[] = [];
  private readonly seen = new Set<string>();
  errorCount = 0;

  error(code: string, span: Span, message: string, extras?: Extras): void {
    this.errorCount++;
    this.add('error', code, span, message, extras);
  }

  warn(code: string, span: Span, message: string): void {
    this.add('warning', code, span, message);
  }

  hint(code: string, span: Span, message: string): void {
    this.add('hint', code, span, message);
  }

  /** Takes over what was found in a file that is not parsed again. */
  adopt(other: Problems): void {
    this.errorCount += other.errorCount;
    for (const problem of other.list) if (this.list.length < MOST_PROBLEMS) this.list.push(problem);
  }

  /** An error about a name, which offers the nearest known one. */
  unknownName(code: string, span: Span, message: string, name: string, known: Iterable<string>, otherwise = ''): void {
    const meant = this.list.length < MOST_PROBLEMS ? nearest(name, known) : undefined;
    const offset = textOf(span).indexOf(name);
    const location = locate(span.source.span(span.start + offset, span.start + offset + name.length));
    const fix =
      meant && offset !== -1 ? { title: `Change to '${meant}'`, edits: [{ location, text: meant }] } : undefined;
    this.error(code, span, `${message} ${meant ? `Did you mean '${meant}'?` : otherwise}`.trimEnd(), { fix });
  }

  private add(severity: Problem['severity'], code: string, span: Span, message: string, extras?: Extras): void {
    if (this.list.length >= (severity === 'error' ? MOST_PROBLEMS : MOST_PROBLEMS / 2)) return;
    // A file imported under several aliases would otherwise repeat each of its problems.
    const identity = `${span.source.file}:${span.start}:${message}`;
    if (this.seen.has(identity)) return;
    this.seen.add(identity);
    this.list.push({ code, severity, message, location: locate(span), ...extras });
  }
}
