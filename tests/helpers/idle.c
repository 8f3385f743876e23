/* Does nothing, whatever its name and arguments, so that it can stand in for any program. */
int main(void)
{
	return 0;
}
