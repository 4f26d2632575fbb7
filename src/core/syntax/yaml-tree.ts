/** What either YAML parser gives. `start` and `end` are offsets into the YAML's own text. */
export type YamlNode = YamlScalar | YamlList | YamlMapping | (Placed & { kind: 'alias'; name: string });

interface Placed {
  start: number;
  end: number;
  anchor?: string;
}

export interface YamlScalar extends Placed {
  kind: 'scalar';
  /** Without its quotes and escapes. */
  text: string;
  /** It has no quotes or tag, so it may stand for a number, a boolean or nothing. */
  plain: boolean;
}

export interface YamlList extends Placed {
  kind: 'list';
  items: YamlNode[];
  /** It is written in brackets. */
  flow: boolean;
}

export interface YamlPair {
  key: YamlNode;
  value: YamlNode | undefined;
}

export interface YamlMapping extends Placed {
  kind: 'mapping';
  pairs: YamlPair[];
  flow: boolean;
}
