name: orders
input:
  path: "{{ data }}/orders_{{ ds }}.csv"
  schema: id BIGINT, customer_id BIGINT, qty INT, amount DECIMAL(10,2), ordered_at TIMESTAMP
references:
  customers:
    path: "{{ data }}/customers.csv"
    schema: id BIGINT, email STRING, country STRING
validations:
  on_failure: fail
  # Up to this share of bad rows is quarantined with a warning. More than that blocks the day.
  tolerance: 5%
  rules:
    - {type: row_count, must_be: "> 0"}
    - {type: not_null, columns: [id, amount]}
    - {type: unique, columns: [id]}
    - {type: range, column: qty, min: 1, max: 100}
    - name: known_customer
      check:
        function: foreign_key
        arguments: {columns: [customer_id], ref_columns: [id], ref_df_name: customers}
  report: {path: "{{ out }}/report", write_on_failure: true}
  outputs:
    valid: {path: "{{ out }}/valid/ds={{ ds }}", mode: overwrite}
    invalid: {path: "{{ out }}/quarantine/ds={{ ds }}", format: json, mode: overwrite, write_on_failure: true}
