
define i32 @main(i32 %argc, ptr %argv) uwtable {
  %end = call i64 @cerune.stack.end()
  %limit = add i64 %end, $RESERVE
  %address = getelementptr inbounds i8, ptr @cerune_state, i64 $STACK_LIMIT
  store i64 %limit, ptr %address
  %count = sext i32 %argc to i64
  %arguments = ptrtoint ptr %argv to i64
  call void @$ENTRY(i64 %count, i64 %arguments)
  ret i32 0
}
