export interface Position {
  /** Counted from 0, like `character`. */
  line: number;
  character: number;
}

export interface Location {
  file: string;
  start: Position;
  end: Position;
}

/** A stretch of a source's text, by offsets. */
export interface Span {
  source: Source;
  start: number;
  end: number;
}

export class Source {
  private starts: number[] | undefined;

  constructor(
    readonly file: string,
    readonly text: string,
  ) {}

  private get lineStarts(): number[] {
    if (!this.starts) {
      this.starts = [0];
      for (const lineBreak = /\r\n?|\n/g; lineBreak.test(this.text); ) this.starts.push(lineBreak.lastIndex);
    }
    return this.starts;
  }

  /** As the file's first line ends. */
  get lineBreak(): string {
    return /\r\n?|\n/.exec(this.text)?.[0] ?? '\n';
  }

  lineStart(line: number): number {
    return this.lineStarts[line] ?? this.text.length;
  }

  position(offset: number): Position {
    let [low, high] = [0, this.lineStarts.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.lineStart(middle) <= offset) low = middle;
      else high = middle - 1;
    }
    return { line: low, character: offset - this.lineStart(low) };
  }

  span(start: number, end = start): Span {
    return { source: this, start, end };
  }
}

export function locate({ source, start, end }: Span): Location {
  return { file: source.file, start: source.position(start), end: source.position(end) };
}

export function touches({ start, end }: Span, offset: number): boolean {
  return start <= offset && offset <= end;
}

/** Where `text` first stands within `span`, which may hold quotes or braces around it. */
export function findIn(span: Span, text: string): Span | undefined {
  const index = textOf(span).indexOf(text);
  return index === -1 ? undefined : span.source.span(span.start + index, span.start + index + text.length);
}

export function textOf({ source, start, end }: Span): string {
  return source.text.slice(start, end);
}
