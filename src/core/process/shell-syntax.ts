// Reads as much of POSIX shell as it takes to find its pipelines. Whether the text is valid is for the shell to say.

export interface Pipeline {
  /** Where each of its commands starts. */
  starts: number[];
  end: number;
  /** The `&&` or `||` that follows it. */
  operator?: string;
}

/** Pipelines that `&&` and `||` join. */
export type Chain = Pipeline[];

const BLANK = /(?:[ \t]|\\\n)+|#[^\n]*/y;
const OPERATOR = /&&|\|\||;;&?|;&|\|&?|<<<|<<-?|[<>]&|>\||&>>?|>>|[\n;&()<>]/y;
const CLOSERS: Record<string, string> = { '{': '}', if: 'fi', while: 'done', until: 'done', for: 'done', case: 'esac' };
const CONDITION_FOLLOWS = ['if', 'elif', 'while', 'until'];
const BODY_FOLLOWS = ['then', 'else', 'do'];

class Reader {
  readonly chains: Chain[] = [];
  private at = 0;
  private documents: { delimiter: string; stripsTabs: boolean }[] = [];

  constructor(private readonly text: string) {}

  /** Reads commands up to `closer`. `opener` is the word that began them. */
  list(opener: string, closer: string | undefined, withinCondition: boolean): void {
    let inCondition = withinCondition || CONDITION_FOLLOWS.includes(opener);
    let inPattern = opener === 'case';
    let chain: Chain = [];
    let pipeline: Pipeline | undefined;
    let awaitsCommand = true;
    const endChain = (): void => {
      if (chain.length && !inCondition) this.chains.push(chain);
      [chain, pipeline, awaitsCommand] = [[], undefined, true];
    };
    for (let token = this.next(inCondition); token; token = this.next(inCondition)) {
      const { text, start } = token;
      if (inPattern) {
        if (text === 'esac') return;
        inPattern = text !== ')';
      } else if (text === closer && (awaitsCommand || text === ')' || this.followsGroup(pipeline))) break;
      else if (text === '\n' && awaitsCommand) continue;
      else if (/^[\n;]|^&$/.test(text)) {
        endChain();
        inPattern = opener === 'case' && text.length > 1;
      } else if (text === '&&' || text === '||') {
        if (pipeline) pipeline.operator = text;
        [pipeline, awaitsCommand] = [undefined, true];
      } else if (text === '|' || text === '|&') awaitsCommand = true;
      else if ((text === 'elif' || BODY_FOLLOWS.includes(text)) && (awaitsCommand || this.followsGroup(pipeline))) {
        endChain();
        inCondition = withinCondition || text === 'elif';
      } else {
        if (!pipeline) {
          pipeline = { starts: [], end: start };
          chain.push(pipeline);
        }
        const isFirstWord: boolean = awaitsCommand;
        if (isFirstWord) pipeline.starts.push(start);
        awaitsCommand = false;
        const negated = this.text[pipeline.starts[0] ?? start] === '!';
        const mayOpen = isFirstWord || /(?:^|\s)(?:!|time|function\s+\S+)\s+$|\(\s*\)\s*$/.test(this.before(start));
        this.rest(text, mayOpen, inCondition || negated);
        pipeline.end = this.at;
        // A function's body may begin on the next line.
        if (text === '(' && /\(\s*\)$/.test(this.before(this.at))) this.take(/\s*/y);
      }
    }
    endChain();
  }

  private before(offset: number): string {
    return this.text.slice(Math.max(0, offset - 100), offset);
  }

  /** In `{ (a) }` and `if (a) then`, a reserved word needs no `;` before it. */
  private followsGroup(pipeline: Pipeline | undefined): boolean {
    const start = pipeline?.starts.at(-1);
    if (!pipeline || start === undefined) return false;
    const opens = /^(?:\(|(?:\{|if|while|until|for|case)\s)/.test(this.text.slice(start, start + 6));
    return opens && /(?:[)}]|\bfi|\bdone|\besac)$/.test(this.before(pipeline.end));
  }

  /** Reads what belongs to a token: the commands that it opens, or a here-document's delimiter. */
  private rest(token: string, mayOpen: boolean, inCondition: boolean): void {
    if (token === '(' && this.text[this.at] === '(') this.enclosed('(', ')');
    else if (token === '(') this.list(token, ')', inCondition);
    else if (mayOpen && token === '[[') this.take(/.*?\s\]\]/sy);
    else if (mayOpen && Object.hasOwn(CLOSERS, token)) {
      if (token === 'for') this.take(/\s+\w+(?=\s+do\s)/y);
      this.list(token, CLOSERS[token], inCondition);
    } else if (token === '<<' || token === '<<-') {
      const delimiter = this.next(inCondition)?.text.replace(/["'\\]/g, '') ?? '';
      this.documents.push({ delimiter, stripsTabs: token === '<<-' });
    }
  }

  private take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text)?.[0];
    this.at += found?.length ?? 0;
    return found;
  }

  private next(inCondition: boolean): { text: string; start: number } | undefined {
    while (this.take(BLANK));
    const start = this.at;
    if (start >= this.text.length) return undefined;
    const operator = this.take(OPERATOR);
    if (operator === '\n') this.skipDocuments();
    if (operator) return { text: operator, start };
    while (this.at < this.text.length && !/[ \t\n;&|()<>]/.test(this.text.charAt(this.at))) this.piece(inCondition);
    return { text: this.text.slice(start, this.at), start };
  }

  /** One character of a word, or a whole quotation or substitution. */
  private piece(inCondition: boolean, inQuotes = false): void {
    if (this.take(/\\.|`(?:[^`\\]|\\.)*`/sy) || (!inQuotes && this.take(/'[^']*'/y))) return;
    if (this.take(/\$\((?=\()/y)) this.enclosed('(', ')');
    else if (this.take(/\$\(/y)) this.list('(', ')', inCondition);
    else if (this.take(/\$\{/y)) {
      while (this.at < this.text.length && !this.take(/\}/y))
        this.piece(inCondition, inQuotes && this.text[this.at] !== '"');
    } else if (!inQuotes && this.take(/"/y)) {
      while (this.at < this.text.length && !this.take(/"/y)) this.piece(inCondition, true);
    } else this.at++;
  }

  private enclosed(opener: string, closer: string): void {
    for (let depth = 1; depth && this.at < this.text.length; this.at++)
      depth += this.text[this.at] === opener ? 1 : this.text[this.at] === closer ? -1 : 0;
  }

  private skipDocuments(): void {
    for (const { delimiter, stripsTabs } of this.documents.splice(0)) {
      for (let line = this.take(/[^\n]*\n?/y); line; line = this.take(/[^\n]*\n?/y))
        if (line.replace(stripsTabs ? /^\t+|\n$/g : /\n$/, '') === delimiter) break;
    }
  }
}

/** Every chain at any depth, but for those that `if`, `while`, `until` or `!` only asks about. */
export function chainsIn(text: string): Chain[] {
  const reader = new Reader(text);
  reader.list('', undefined, false);
  return reader.chains;
}
