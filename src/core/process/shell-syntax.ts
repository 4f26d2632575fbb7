// Reads as much of POSIX shell as it takes to find its pipelines. Whether the text is valid is for the shell to say.

export interface Extent {
  start: number;
  end: number;
}

export interface Command extends Extent {
  /** Its tokens, without those of the commands within it. */
  words: string[];
  /** The `$(…)` and backquotes that are always expanded before it runs. */
  substitutions: Extent[];
}

export interface Pipeline extends Extent {
  commands: Command[];
  /** The `&&`, `||` or `&` that follows it. */
  operator?: string;
}

/** Pipelines that `&&` and `||` join. */
export interface Chain {
  pipelines: Pipeline[];
  /** An `if`, `while`, `until` or `!` only asks about it. */
  inCondition: boolean;
}

const BLANK = /(?:[ \t]|\\\n)+|#[^\n]*/y;
const OPERATOR = /&&|\|\||;;&?|;&|\|&?|<<<|<<-?|[<>]&|>\||&>>?|>>|[\n;&()<>]/y;
const CLOSERS: Record<string, string> = { '{': '}', if: 'fi', while: 'done', until: 'done', for: 'done', case: 'esac' };
const CONDITION_FOLLOWS = ['if', 'elif', 'while', 'until'];
const BODY_FOLLOWS = ['then', 'else', 'do'];

class Reader {
  private documents: { delimiter: string; stripsTabs: boolean }[] = [];

  constructor(
    private readonly text: string,
    private at: number,
    private readonly chains: Chain[],
  ) {}

  /** Reads commands up to `closer`. `opener` is the word that began them. */
  list(opener: string, closer: string | undefined, withinCondition: boolean): void {
    let inCondition = withinCondition || CONDITION_FOLLOWS.includes(opener);
    let inPattern = opener === 'case';
    let chain: Pipeline[] = [];
    let pipeline: Pipeline | undefined;
    let awaitsCommand = true;
    const endChain = (): void => {
      if (chain.length) this.chains.push({ pipelines: chain, inCondition });
      [chain, pipeline, awaitsCommand] = [[], undefined, true];
    };
    for (let token = this.next(inCondition); token; token = this.next(inCondition)) {
      const { text, start, substitutions } = token;
      if (inPattern) {
        if (text === 'esac') return;
        inPattern = text !== ')';
      } else if (text === closer && (awaitsCommand || text === ')' || this.followsGroup(pipeline))) break;
      else if (text === '\n' && awaitsCommand) continue;
      else if (/^[\n;]|^&$/.test(text)) {
        if (pipeline && text === '&') pipeline.operator = text;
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
          pipeline = { commands: [], start, end: start };
          chain.push(pipeline);
        }
        const isFirstWord: boolean = awaitsCommand;
        const command = (!isFirstWord && pipeline.commands.at(-1)) || {
          start,
          end: start,
          words: [],
          substitutions: [],
        };
        if (isFirstWord) pipeline.commands.push(command);
        command.words.push(text);
        command.substitutions.push(...substitutions);
        awaitsCommand = false;
        const negated = this.text[pipeline.start] === '!';
        const mayOpen = isFirstWord || /(?:^|\s)(?:!|time|function\s+\S+)\s+$|\(\s*\)\s*$/.test(this.before(start));
        this.rest(command, text, mayOpen, inCondition || negated);
        command.end = this.at;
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
    const start = pipeline?.commands.at(-1)?.start;
    if (!pipeline || start === undefined) return false;
    const opens = /^(?:\(|(?:\{|if|while|until|for|case)\s)/.test(this.text.slice(start, start + 6));
    return opens && /(?:[)}]|\bfi|\bdone|\besac)$/.test(this.before(pipeline.end));
  }

  /** Reads what belongs to a token: the commands that it opens, or a here-document's delimiter. */
  private rest(command: Command, token: string, mayOpen: boolean, inCondition: boolean): void {
    if (token === '(' && (this.text[this.at] === '(' || this.text[this.at - 2] === '=')) this.enclosed('(', ')');
    else if (token === '(') this.list(token, ')', inCondition);
    else if (mayOpen && token === '[[') this.take(/.*?\s\]\]/sy);
    else if (mayOpen && Object.hasOwn(CLOSERS, token)) {
      if (token === 'case' || (token === 'for' && this.take(/\s+\w+(?:\s+in\b)?/y))) this.head(command, inCondition);
      this.list(token, CLOSERS[token], inCondition);
    } else if (token === '<<' || token === '<<-') {
      const delimiter = this.next(inCondition)?.text.replace(/["'\\]/g, '') ?? '';
      this.documents.push({ delimiter, stripsTabs: token === '<<-' });
    }
  }

  /** The words that a `for` goes through, or the one that a `case` looks at. */
  private head(command: Command, inCondition: boolean): void {
    const isFor = command.words.at(-1) === 'for';
    if (isFor && !/\sin$/.test(this.before(this.at))) return;
    for (let word = this.next(inCondition); word && !/^[;\n]/.test(word.text); word = this.next(inCondition)) {
      command.words.push(word.text);
      command.substitutions.push(...word.substitutions);
      if (!isFor) return;
    }
  }

  private take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text)?.[0];
    this.at += found?.length ?? 0;
    return found;
  }

  private next(inCondition: boolean): { text: string; start: number; substitutions: Extent[] } | undefined {
    while (this.take(BLANK));
    const start = this.at;
    if (start >= this.text.length) return undefined;
    const operator = this.take(OPERATOR);
    if (operator === '\n') this.skipDocuments();
    const substitutions: Extent[] = [];
    while (!operator && this.at < this.text.length && !/[ \t\n;&|()<>]/.test(this.text.charAt(this.at)))
      this.piece(substitutions, inCondition);
    return { text: operator ?? this.text.slice(start, this.at), start, substitutions };
  }

  /** One character of a word, or a whole quotation or substitution. */
  private piece(substitutions: Extent[], inCondition: boolean, inQuotes = false): void {
    const start = this.at;
    if (this.take(/`[^`\\]*`/y)) {
      new Reader(this.text.slice(0, this.at - 1), start + 1, this.chains).list('', undefined, inCondition);
      substitutions.push({ start, end: this.at });
    } else if (this.take(/\\.|`(?:[^`\\]|\\.)*`/sy) || (!inQuotes && this.take(/\$'(?:[^'\\]|\\.)*'|'[^']*'/sy)))
      return;
    else if (this.take(/\$\((?=\()/y)) this.enclosed('(', ')');
    else if (this.take(/\$\(/y)) {
      this.list('(', ')', inCondition);
      substitutions.push({ start, end: this.at });
    } else if (this.take(/\$\{/y)) {
      while (this.at < this.text.length && !this.take(/\}/y))
        this.piece([], inCondition, inQuotes && this.text[this.at] !== '"');
    } else if (!inQuotes && this.take(/"/y)) {
      while (this.at < this.text.length && !this.take(/"/y)) this.piece(substitutions, inCondition, true);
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

/** Every chain at any depth. */
export function chainsIn(text: string): Chain[] {
  const chains: Chain[] = [];
  new Reader(text, 0, chains).list('', undefined, false);
  return chains;
}
