import { COLLECTION_STYLE, EVENT_ID, type Event, getScalarValue, parseEvents, SCALAR_STYLE } from 'js-yaml';
import type { YamlNode, YamlPair } from './yaml-tree';

const COLON = /[ \t]*:[ \t]*/y;
const CLOSING_BRACKET = /(?:[\s,]|#.*\r?\n)*[\]}]/y;

/**
 * js-yaml is several times quicker than `yaml`. But it gives up at the first
 * slip, refuses some layouts that Crewplane takes, and leaves some places out. So this gives undefined for
 * all that is not everyday YAML: errors, anchors, tags, and entries with no text.
 */
export function parseEverydayYaml(text: string, maxDepth: number): YamlNode | undefined {
  let events: Event[];
  let next = 1;
  /** The end of the last node that was read. */
  let end = 0;

  function skip(pattern: RegExp): void {
    pattern.lastIndex = end;
    if (!pattern.test(text)) throw new RangeError();
    end = pattern.lastIndex;
  }

  function read(isValue: boolean): YamlNode {
    const event = events[next++];
    if (!event || !('tagStart' in event) || event.tagStart >= 0 || event.anchorStart >= 0) throw new RangeError();
    if (event.type === EVENT_ID.SCALAR) {
      const quotes = event.style === SCALAR_STYLE.SINGLE_QUOTED || event.style === SCALAR_STYLE.DOUBLE_QUOTED ? 1 : 0;
      if (event.valueStart >= 0) end = event.valueEnd + quotes;
      else if (isValue) skip(COLON);
      else throw new RangeError();
      const start = event.valueStart < 0 ? end : event.valueStart - quotes;
      return {
        kind: 'scalar',
        start,
        end,
        text: getScalarValue(text, event),
        plain: event.style === SCALAR_STYLE.PLAIN,
      };
    }
    const { start } = event;
    const isList = event.type === EVENT_ID.SEQUENCE;
    const flow = event.style === COLLECTION_STYLE.FLOW;
    if (flow && text[start] !== (isList ? '[' : '{')) throw new RangeError();
    const items: YamlNode[] = [];
    const pairs: YamlPair[] = [];
    end = start + 1;
    while (events[next]?.type !== EVENT_ID.POP) {
      if (isList) items.push(read(false));
      else pairs.push({ key: read(false), value: read(true) });
    }
    next++;
    if (flow) skip(CLOSING_BRACKET);
    return isList ? { kind: 'list', start, end, items, flow } : { kind: 'mapping', start, end, pairs, flow };
  }

  try {
    events = parseEvents(text, { maxDepth });
    const root = read(false);
    return next === events.length - 1 && !text.includes('\n%') && !text.startsWith('%') ? root : undefined;
  } catch {
    return undefined;
  }
}
