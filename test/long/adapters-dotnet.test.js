import { testAdapter } from '../support/adapters.js';
import { toolPath } from '../support/programs.js';

/** No test framework comes with the SDK. This one runs the static methods of each class whose name ends in Tests. */
const FRAMEWORK = `using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;
[FileExtension(".dll"), DefaultExecutorUri("executor://mini"), ExtensionUri("executor://mini")]
public class Adapter : ITestDiscoverer, ITestExecutor {
  public void DiscoverTests(IEnumerable<string> s, IDiscoveryContext c, IMessageLogger l, ITestCaseDiscoverySink sink) {}
  public void RunTests(IEnumerable<TestCase> tests, IRunContext c, IFrameworkHandle h) {}
  public void Cancel() {}
  public void RunTests(IEnumerable<string> sources, IRunContext context, IFrameworkHandle handle) {
    foreach (var type in GetType().Assembly.GetTypes().Where(type => type.Name.EndsWith("Tests")))
      foreach (var method in type.GetMethods().Where(method => method.IsStatic)) {
        var test = new TestCase(type.FullName + "." + method.Name, new Uri("executor://mini"), sources.First());
        var outcome = method.Invoke(null, null) switch { true => TestOutcome.Passed, false => TestOutcome.Failed, _ => TestOutcome.Skipped };
        handle.RecordResult(new TestResult(test) { Outcome = outcome });
      }
  }
}
`;
const TEST_PROJECT = `<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup><IsTestProject>true</IsTestProject><GenerateRuntimeConfigurationFiles>true</GenerateRuntimeConfigurationFiles></PropertyGroup>
  <ItemGroup>
    <ProjectReference Include="../calc/Calc.csproj" />
    <Reference Include="$(MSBuildExtensionsPath)Microsoft.VisualStudio.TestPlatform.ObjectModel.dll" />
    <Reference Include="$(MSBuildExtensionsPath)testhost.dll" />
  </ItemGroup>
</Project>
`;
const calc = (body) => `public static class Calc { public static int Add(int a, int b) { ${body}; } }\n`;

testAdapter('dotnet test', {
  probes: [`test -x ${toolPath('conda-runners/lib/dotnet/dotnet')}`],
  env: { PATH: `${process.env.PATH}:${toolPath('conda-runners/lib/dotnet')}` },
  files: {
    '.gitignore': 'bin\nobj\n',
    'Shop.slnx':
      '<Solution><Project Path="calc/Calc.csproj"/><Project Path="tests/Mini.TestAdapter.csproj"/></Solution>',
    'Directory.Build.props':
      '<Project><PropertyGroup><TargetFramework>net10.0</TargetFramework><ImplicitUsings>enable</ImplicitUsings></PropertyGroup></Project>',
    'nuget.config': '<configuration><packageSources><clear/></packageSources></configuration>',
    'calc/Calc.csproj': '<Project Sdk="Microsoft.NET.Sdk"></Project>',
    'calc/Calc.cs': calc('return a - b'),
    'tests/Mini.TestAdapter.csproj': TEST_PROJECT,
    'tests/Adapter.cs': FRAMEWORK,
    'tests/CalcTests.cs': `namespace Shop;
public class CalcTests {
  public static bool Adds() => Calc.Add(2, 3) == 5;
  public static object Later() => null;
}
`,
    'tests/OtherTests.cs': 'public class OtherTests { public static bool One() => true; }\n',
  },
  command: 'dotnet test Shop.slnx',
  source: 'calc/Calc.cs',
  fixed: calc('return a + b'),
  names: [
    '-Mini.TestAdapter > Shop.CalcTests.Adds',
    '~Mini.TestAdapter > Shop.CalcTests.Later',
    '+Mini.TestAdapter > OtherTests.One',
  ],
  other: 'tests/OtherTests.cs',
  broken: { 'calc/Calc.cs': calc('return a +') },
  unloaded: ['calc/Calc.cs'],
  exits: [{ 'calc/Calc.cs': calc('Environment.Exit(0); return 0') }],
});
