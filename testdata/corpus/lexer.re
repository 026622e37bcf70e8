int token(const char *YYCURSOR) {
  const char *YYMARKER;
  /*!re2c
    re2c:define:YYCTYPE = char;
    re2c:yyfill:enable = 0;

    digit = [0-9];
    "if" | "else" | "while"                       { return 1; }
    [a-zA-Z_] [a-zA-Z_0-9]*                       { return 2; }
    digit+ ("." digit*)? ([eE] [+-]? digit+)?     { return 3; }
    ["] ([^"\\\x00] | "\\" [^\x00])* ["]          { return 4; }
    *                                             { return 0; }
  */
}
