# die leaves the interpreter's functions by longjmp, also from a signal handler.
$| = 1;
$SIG{USR1} = sub { die "signal\n" };
eval { kill USR1 => $$; sleep 60 };
print "caught $@";
for my $n (1 .. 3) {
	my $child = open(my $pipe, "-|") // die "fork: $!";
	if (!$child) { print join(",", sort map { $_ * $n % 7 } 1 .. 9), "\n"; exit $n }
	print <$pipe>;
	close $pipe;
	print "status ", $? >> 8, "\n";
}
exec $^X, "-e", 'open(my $file, ">", "last") or die; print $file "after exec\n"; exit 6';
