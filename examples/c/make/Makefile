# make CC="cerune cc"
greeter: main.o clock.o
	$(CC) $^ -o $@

%.o: %.ceru
	$(CC) $(CFLAGS) -c $< -o $@
