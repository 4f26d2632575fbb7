import {
  COLLECTION_STYLE,
  CORE_SCHEMA,
  EVENT_ID,
  type Event,
  getScalarValue,
  parseEvents,
  SCALAR_STYLE,
} from 'js-yaml';
import { type Node, Pair, Scalar, YAMLMap, YAMLSeq } from 'yaml';

const SCALAR_TYPES = {
  [SCALAR_STYLE.PLAIN]: 'PLAIN',
  [SCALAR_STYLE.SINGLE_QUOTED]: 'QUOTE_SINGLE',
  [SCALAR_STYLE.DOUBLE_QUOTED]: 'QUOTE_DOUBLE',
  [SCALAR_STYLE.LITERAL_BLOCK]: 'BLOCK_LITERAL',
  [SCALAR_STYLE.FOLDED_BLOCK]: 'BLOCK_FOLDED',
} as const;
const COLON = /[ \t]*:[ \t]*/y;
const CLOSING_BRACKET = /(?:[\s,]|#.*\r?\n)*[\]}]/y;

/**
 * The tree that `yaml` would build, from js-yaml, which is several times quicker. But js-yaml gives up at the first
 * slip, refuses some layouts that Crewplane takes, and leaves some places out. So this gives undefined for
 * all that is not everyday YAML: errors, anchors, tags, and entries with no text.
 */
export function parseEverydayYaml(text: string, maxDepth: number): Node | undefined {
  let events: Event[];
  let next = 1;
  /** The end of the last node that was read. */
  let end = 0;

  function skip(pattern: RegExp): void {
    pattern.lastIndex = end;
    if (!pattern.test(text)) throw new RangeError();
    end = pattern.lastIndex;
  }

  function read(isValue: boolean): Node {
    const event = events[next++];
    if (!event || !('tagStart' in event) || event.tagStart >= 0 || event.anchorStart >= 0) throw new RangeError();
    if (event.type === EVENT_ID.SCALAR) {
      const type = SCALAR_TYPES[event.style];
      const source = getScalarValue(text, event);
      const scalar = new Scalar(type === 'PLAIN' ? CORE_SCHEMA.resolveImplicitScalarTag(source).value : source);
      const quotes = type.startsWith('QUOTE') ? 1 : 0;
      if (event.valueStart >= 0) end = event.valueEnd + quotes;
      else if (isValue) skip(COLON);
      else throw new RangeError();
      scalar.range = [event.valueStart < 0 ? end : event.valueStart - quotes, end, end];
      scalar.source = source;
      scalar.type = type;
      return scalar;
    }
    const collection = event.type === EVENT_ID.MAPPING ? new YAMLMap() : new YAMLSeq();
    collection.flow = event.style === COLLECTION_STYLE.FLOW;
    if (collection.flow && text[event.start] !== (collection instanceof YAMLMap ? '{' : '[')) throw new RangeError();
    end = event.start + 1;
    while (events[next]?.type !== EVENT_ID.POP) {
      if (collection instanceof YAMLMap) collection.items.push(new Pair(read(false), read(true)));
      else collection.items.push(read(false));
    }
    next++;
    if (collection.flow) skip(CLOSING_BRACKET);
    collection.range = [event.start, end, end];
    return collection;
  }

  try {
    events = parseEvents(text, { maxDepth });
    const root = read(false);
    return next === events.length - 1 && !text.includes('\n%') && !text.startsWith('%') ? root : undefined;
  } catch {
    return undefined;
  }
}
