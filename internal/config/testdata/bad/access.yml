sources: {main: {kafka: {brokers: [localhost:9092]}}}
families: {booking: {}}
access:
  users:
    ana: {password: hunter2, role: admin}  #! access.users.ana.role: "admin" is not known here: use one of viewer, operator
    Ben: {password: hunter2}
    ben: {password: hunter2}  #! access.users.ben: the name differs from "Ben" only in case: keep one
    "cy:x": {password: hunter2}  #! access.users.cy:x: a user's name has up to 254 printable characters, and no colon or comma
    dora: {password: hunter2, password_hash: "$2y$10$QOauhQNbBCuQDKes6eFzPeMqBSjb7Mr5DUmpZ/VcEd00UAV/LDeSi"}  #! access.users.dora: both a password and its hash are given: keep one
    emil: {password_hash: hunter2}  #! access.users.emil.password_hash: this is not a bcrypt hash: run `htpasswd -nBC 10 NAME`, and copy what follows the colon
    fay: {password_hash: "fay:$2y$10$QOauhQNbBCuQDKes6eFzPeMqBSjb7Mr5DUmpZ/VcEd00UAV/LDeSi"}  #! access.users.fay.password_hash: this is not a bcrypt hash: run `htpasswd -nBC 10 NAME`, and copy what follows the colon
    gus: {password_hash: "$2y$20$QOauhQNbBCuQDKes6eFzPeMqBSjb7Mr5DUmpZ/VcEd00UAV/LDeSi"}  #! access.users.gus.password_hash: a hash of cost 20 takes seconds to check: make one with a cost of 14 or less
    hal: {password: "$2y$10$QOauhQNbBCuQDKes6eFzPeMqBSjb7Mr5DUmpZ/VcEd00UAV/LDeSi"}  #! access.users.hal.password: this is a bcrypt hash: give it as `password_hash` or `password_hash_file`
    ida: {password: hunter2, families: []}  #! access.users.ida.families: the list is empty: name a family, or remove `families` to allow all
    jo: {password: hunter2, families: }  #! access.users.jo.families: the list is empty: name a family, or remove `families` to allow all
    kim: {password: ""}  #! access.users.kim.password: the value is empty: give one, in quotes if it starts with `#` or `&`, or remove the key
    lee: {password_file: empty.secret}  #! access.users.lee.password_file: DIR/empty.secret is empty: write the secret into it
  proxy:
    header: "X-Forwarded-Email:"  #! access.proxy.header: "X-Forwarded-Email:" is not the name of a header, such as X-Forwarded-Email
    trusted: [proxy.example.com, 10.0.0.0/33]  #! access.proxy.trusted[0]: "proxy.example.com" is not an address or a network: write one such as 10.1.2.3 or 10.0.0.0/8  #! access.proxy.trusted[1]: "10.0.0.0/33" is not an address or a network: write one such as 10.1.2.3 or 10.0.0.0/8
