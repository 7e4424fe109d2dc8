# The rules of several tables in one file. A task picks its own with `select`.
customers:
  - {type: unique, columns: [id]}
  - check: {function: is_valid_email, arguments: {column: email}}
  - check: {function: is_in_list, arguments: {column: country, allowed: [DE, FR, NO, PT]}}
products:
  - {type: unique, columns: [sku]}
  - {type: range, column: price, min: 0}
