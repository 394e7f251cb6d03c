// The statement that wraps the user's query. Only quoted names are put into its text.
import { quoted } from "../../postgres/client.ts";

export interface Column {
  name: string;
  /** The type's OID. */
  type: number;
}

/** `bigint` and `numeric`, and their arrays, hold more digits than a JSON number keeps. */
const AS_TEXT: Record<number, string> = { 20: "::text", 1700: "::text", 1016: "::text[]", 1231: "::text[]" };
const TIME_TYPES: Record<number, string> = { 1082: "date", 1114: "timestamp", 1184: "timestamptz" };

/** The line break ends a last `--` comment. */
export const asSubquery = (query: string): string => `(${query.replace(/;(?:\s|--[^\n']*)*$/, "")}\n) as q`;

const ofQuery = (column: string) => `q.${quoted(column)}`;

export class Statement {
  /** Set if the cursor is a time. */
  readonly timeType: string | undefined;

  constructor(
    private readonly query: string,
    private readonly columns: Column[],
    private readonly key: string[],
    private readonly cursor: string | undefined,
  ) {
    const names = columns.map(({ name }) => name);
    const twice = names.find((name, index) => names.indexOf(name) !== index);
    if (twice !== undefined) throw new Error(`the query gives two columns called "${twice}"; rename one with AS`);
    const needs = (setting: string, name: string) => {
      const column = columns.find((one) => one.name === name);
      if (!column) throw new Error(`${setting} is "${name}", but the query's columns are: ${names.join(", ")}`);
      return column;
    };
    for (const name of key) needs("key", name);
    this.timeType = cursor === undefined ? undefined : TIME_TYPES[needs("cursor", cursor).type];
  }

  /** Gives the number of rows, then a key that several of them have, if there is one. */
  survey(bounded: boolean): string {
    const key = this.key.map(ofQuery).join(", ");
    const names = this.key.map((_, index) => `k${index}`).join(", ");
    return `select sum(copies), min(concat_ws(', ', ${names})) filter (where copies > 1)
      from (select count(*), ${key} from ${this.rows(bounded)} group by ${key}) as keys(copies, ${names})`;
  }

  /** Gives each row's JSON, or only its hash if it passes `maxSize`, then its cursor, then its key. */
  select(bounded: boolean, maxSize: number): string {
    // By name, so that reordering the query's columns changes no row.
    const fields = this.columns
      .toSorted((a, b) => (a.name < b.name ? -1 : 1))
      .map(({ name, type }) => `${ofQuery(name)}${AS_TEXT[type] ?? ""} as ${quoted(name)}`);
    const key = this.key.map(ofQuery);
    const cursor = this.cursor === undefined ? [] : [ofQuery(this.cursor)];
    const id = key.length === 1 ? `to_json(${key[0]}) #>> '{}'` : `json_build_array(${key.join(", ")})::text`;
    return `select case when octet_length(body) > ${maxSize} then md5(body) else body end, place, id from (
      select (select row_to_json(r.*)::text from (select ${fields.join(", ")}) as r) as body,
        ${cursor[0] ?? "null"}::text as place, ${id} as id
      from ${this.rows(bounded)} order by ${[...cursor, ...key].join(", ")}) as sorted`;
  }

  /** `$1` is where to start, if `bounded`. A row without a cursor value could be new at any time. */
  private rows(bounded: boolean): string {
    const cursor = ofQuery(this.cursor ?? "");
    return `${asSubquery(this.query)} ${bounded ? `where ${cursor} >= $1 or ${cursor} is null` : ""}`;
  }
}
