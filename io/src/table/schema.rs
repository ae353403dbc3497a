//! Changing the types and the metadata of a schema.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use serde_json::{Value, json};

/// The same nesting, with each type that has no parts mapped, in the order of Parquet's columns.
pub(super) fn map_leaves(data_type: &DataType, map: &mut impl FnMut(&DataType) -> DataType) -> DataType {
    match data_type {
        DataType::List(item) => DataType::List(map_field(item, map)),
        DataType::LargeList(item) => DataType::LargeList(map_field(item, map)),
        DataType::ListView(item) => DataType::ListView(map_field(item, map)),
        DataType::LargeListView(item) => DataType::LargeListView(map_field(item, map)),
        DataType::FixedSizeList(item, len) => DataType::FixedSizeList(map_field(item, map), *len),
        DataType::Map(entries, is_sorted) => DataType::Map(map_field(entries, map), *is_sorted),
        DataType::Struct(members) if !members.is_empty() => {
            DataType::Struct(members.iter().map(|member| map_field(member, map)).collect())
        }
        DataType::Dictionary(key, value) => DataType::Dictionary(key.clone(), Box::new(map_leaves(value, map))),
        DataType::RunEndEncoded(ends, values) => DataType::RunEndEncoded(ends.clone(), map_field(values, map)),
        leaf => map(leaf),
    }
}

fn map_field(field: &FieldRef, map: &mut impl FnMut(&DataType) -> DataType) -> FieldRef {
    Arc::new(field.as_ref().clone().with_data_type(map_leaves(field.data_type(), map)))
}

pub(super) fn map_all_leaves(schema: &Schema, mut map: impl FnMut(&DataType) -> DataType) -> Schema {
    let fields: Vec<_> = schema.fields().iter().map(|field| map_field(field, &mut map)).collect();
    Schema::new_with_metadata(fields, schema.metadata().clone())
}

pub(super) fn leaves(data_type: &DataType) -> Vec<DataType> {
    let mut leaves = Vec::new();
    map_leaves(data_type, &mut |leaf| {
        leaves.push(leaf.clone());
        leaf.clone()
    });
    leaves
}

/// The schema, without what its metadata says falsely now that some columns are `computed`, or all `are_picked`.
pub(super) fn with_true_metadata(schema: Schema, computed: &[bool], are_picked: bool) -> SchemaRef {
    /// Their readers take these for the file's schema, and would not see a new column.
    const COPIES_OF_THE_SCHEMA: [&str; 5] =
        ["parquet.avro.schema", "avro.schema", "iceberg.schema", "parquet.proto.descriptor", "thrift.descriptor"];
    const SPARK: &str = "org.apache.spark.sql.parquet.row.metadata";
    if !computed.contains(&true) && !are_picked {
        return Arc::new(schema);
    }
    let mut metadata = schema.metadata().clone();
    for key in COPIES_OF_THE_SCHEMA {
        metadata.remove(key);
    }
    // pandas would cast a column back to the type that is noted for its name, and only here is Spark's vector one.
    for (key, list, describe) in
        [("pandas", "columns", for_pandas as fn(&Field, &Value) -> Value), (SPARK, "fields", for_spark)]
    {
        let mut noted = metadata.remove(key).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or(Value::Null);
        let Some(columns) = noted.get_mut(list).and_then(Value::as_array_mut) else { continue };
        for (field, _) in schema.fields().iter().zip(computed).filter(|&(_, &is_computed)| is_computed) {
            match columns.iter_mut().find(|old| *old.get("field_name").unwrap_or(&old["name"]) == **field.name()) {
                Some(old) => *old = describe(field, &old["name"]),
                None => columns.push(describe(field, &json!(field.name()))),
            }
        }
        if are_picked && key == SPARK {
            let noted = |field: &FieldRef| columns.iter().find(|column| column["name"] == **field.name()).cloned();
            *columns = schema.fields().iter().filter_map(noted).collect();
        }
        metadata.insert(key, noted.to_string());
    }
    Arc::new(Schema::new_with_metadata(schema.fields().clone(), metadata))
}

fn for_pandas(field: &Field, label: &Value) -> Value {
    let dtype = field.data_type().to_string().to_lowercase().replace("boolean", "bool");
    json!({"name": label, "field_name": field.name(), "pandas_type": dtype, "numpy_type": dtype, "metadata": null})
}

/// With the type that Spark reads from a file that has no note of it.
fn for_spark(field: &Field, name: &Value) -> Value {
    let spark_type = match field.data_type() {
        DataType::Boolean => "boolean",
        DataType::Int8 => "byte",
        DataType::Int16 | DataType::UInt8 => "short",
        DataType::Int32 | DataType::UInt16 => "integer",
        DataType::Int64 | DataType::UInt32 => "long",
        DataType::UInt64 => "decimal(20,0)",
        DataType::Float32 => "float",
        DataType::Float64 => "double",
        _ => "binary",
    };
    json!({"name": name, "type": spark_type, "nullable": true, "metadata": {}})
}
