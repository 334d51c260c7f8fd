// Written by `headwater types`. Run that again when a table changes.
declare module "headwater" {
  /** The default export of the model `Name`. */
  export type Model<Name extends keyof Models> = (inputs: Inputs<Name>) => Rows<Name> | Promise<Rows<Name>>;
  export type Rows<Name extends keyof Models> = Iterable<Row<Name>> | AsyncIterable<Row<Name>>;
  export type Row<Name extends keyof Models> = Models[Name]["row"];

  export interface Inputs<Name extends keyof Models> {
    /** The rows of a table that `@reads` names, one at a time. Each call starts again. */
    rows<Table extends Models[Name]["reads"]>(table: Table): Generator<Tables[Table], void>;
    /** The variables that `@vars` names. */
    readonly vars: Models[Name]["vars"];
    /** The window of a `@partitioned` model, in ISO 8601 with the offset of its time zone. */
    readonly partitionStart: Models[Name]["bound"];
    readonly partitionEnd: Models[Name]["bound"];
  }

  export interface Tables {
    "staging.triaged": {
      "account": string | null;
      "plan": string | null;
      "minutes": number | null;
      "is_urgent": boolean | null;
    };
  }

  export interface Models {
    "marts.charges": {
      reads: "staging.triaged";
      bound: null;
      vars: Record<never, never>;
      row: {
        "account": string | null;
        "cents": number | bigint;
      };
    };
  }
}
